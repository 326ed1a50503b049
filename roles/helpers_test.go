package roles

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryUsableRoleMayBeAHelper(t *testing.T) {
	t.Parallel()
	dir := fixture(t, map[string]string{
		"home/boss.yaml":   "team: [dev]",
		"home/dev.yaml":    "can_spawn: true\nmax_concurrent_subagents: 3",
		"home/scout.yaml":  "description: \"Looks.\\n## Not a heading\"\ncancelable: true\ncolour: red\nskills: [huge]\nteam: [SCOUT]",
		"home/broken.yaml": "budget: lots",
		"home/near.yaml":   "team: [broken]",
		"home/far.yaml":    "team: [near]",
		"p.yaml":           "steps: [{id: a, role: dev, prompt: x}]",

		".claude/skills/huge/SKILL.md": strings.Repeat("x", 2<<20),
	})
	want := []string{"boss", "dev", "implementor", "lead", "researcher", "reviewer", "scout"}
	s := snapshotOf(t, dir, "boss")
	assert.Equal(t, want, roleNames(s.Helpers()))
	require.Len(t, s.Warnings, 1)
	assert.Contains(t, s.Warnings[0], "no helper is given this skill")
	assert.NotContains(t, s.SystemPrompt(s.Roles[0], Vars{}), "## Helpers")
	prompt := s.SystemPrompt(s.Roles[1], Vars{})
	assert.Contains(t, prompt, "\n- scout (cancelable): Looks. ## Not a heading\n")
	assert.Contains(t, prompt, "While 3 are uncollected")

	plan, err := libraryOf(dir).Plan(dir+"/p.yaml", Defaults{}, DefaultSettings())
	require.NoError(t, err)
	assert.Equal(t, want, roleNames(plan.Snapshot.Helpers()))
	_, found := plan.Snapshot.Helper("plan")
	assert.False(t, found)

	assert.Len(t, snapshotOf(t, dir, "reviewer").Roles, 1)
}

func TestTheListOfHelpersIsBounded(t *testing.T) {
	t.Parallel()
	for count, last := range map[int]string{400: "- specialist-0399: Knows", 5000: "more, which you can start"} {
		s := &Snapshot{}
		for i := range count {
			s.Roles = append(s.Roles, &Role{Name: fmt.Sprintf("specialist-%04d", i), Description: strings.Repeat("Knows a lot. ", 300)})
		}
		assert.Contains(t, s.helperList(), last)
		assert.Less(t, len(s.helperList()), maxHelperListBytes+1000)
	}
}

func TestThePromptStatesTheChecks(t *testing.T) {
	t.Parallel()
	s := &Snapshot{}
	assert.NotContains(t, s.SystemPrompt(&Role{}, Vars{}), "must pass")
	prompt := s.SystemPrompt(&Role{OutputSchema: json.RawMessage(`{"title":"{{prompt}}"}`), Verify: []string{"grep", "-q", "it's so", "a.txt"}}, Vars{})
	assert.Contains(t, prompt, "\n"+`{"title":"{{prompt}}"}`+"\n")
	assert.Contains(t, prompt, "\n"+`grep -q 'it'\''s so' a.txt`+"\n")
}
