package issues_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy/issues"
)

func (p *project) text() string {
	return issues.Render(issues.Overview(&p.Board, p.now), p.now, issues.AgentBoardChars)
}

func TestBoardText(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	assert.Equal(t, "The board has no open issues.\n", p.text())
	p.add(api.Draft{Title: "Old", Role: "dev"})
	p.pass(3 * time.Hour)
	p.add(api.Draft{Title: "Urgent", Role: "dev", Priority: new(40)})
	p.claim(member("oli"), p.add(api.Draft{Title: "Taken", Role: "ops"}))
	p.add(api.Draft{Title: "Anyone's"})
	p.pass(90 * time.Second)

	assert.Equal(t, `dev: 2 waiting, oldest 3h
#3 oli [claimed 1m] Taken
#2 dev [open 1m] Urgent
#1 dev [open 3h] Old
#4 unassigned [open 1m] Anyone's
`, p.text())
}

func TestEightCardsAndThreeRolesFitAnAgentsContext(t *testing.T) {
	t.Parallel()
	p := newProject(t, withReviewer)
	for i := range 8 {
		p.add(api.Draft{Title: strings.Repeat("long ", 500), Role: []string{"dev", "ops", "reviewer"}[i%3]})
	}
	text := p.text()
	assert.LessOrEqual(t, len(text), 4000)
	assert.Equal(t, 3, strings.Count(text, " waiting, oldest "))
	assert.Equal(t, 8, strings.Count(text, "\n#"))
	assert.NotContains(t, text, "more issues")
}

func TestAFullBoardFitsAnAgentsContext(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.fill(api.Draft{Title: strings.Repeat("é", 500), Role: "dev"})
	text := p.text()
	assert.LessOrEqual(t, len(text), 4000)
	assert.Contains(t, text, "dev: 5000 waiting")
	assert.Contains(t, text, fmt.Sprintf("and %d more issues", 5000-strings.Count(text, "\n#")))

	seen := 0
	for page := (api.CardPage{More: true}); page.More; seen += len(page.Cards) {
		page = issues.Page(&p.Board, api.CardFilter{After: seen})
		assert.Equal(t, seen+1, page.Cards[0].ID)
	}
	assert.Equal(t, 5000, seen)
}

func TestBoardSaysWhenARoleHasGone(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.add(api.Draft{Role: "ops"})
	p.Config.Members = p.Config.Members[:2]
	assert.Contains(t, p.text(), "no member has the role ops")
}
