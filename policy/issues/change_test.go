package issues_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/api"
)

func TestABadDraftAddsNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for _, c := range []struct {
		draft api.Draft
		code  api.Code
	}{
		{api.Draft{Title: " \n\x1b"}, api.CodeBadArgument},
		{api.Draft{Role: "designer"}, api.CodeNoMemberWithRole},
		{api.Draft{Assignee: "zed"}, api.CodeUnknownMember},
		{api.Draft{Assignee: "oli", Role: "dev"}, api.CodeNotInRole},
		{api.Draft{Parent: 9}, api.CodeUnknownIssue},
		{api.Draft{DependsOn: []int{-1}}, api.CodeUnknownIssue},
		{api.Draft{DependsOn: []int{2}}, api.CodeUnknownIssue},
		{api.Draft{DependsOn: make([]int, api.MaxIssueDependencies+1)}, api.CodeTooLarge},
		{api.Draft{Labels: []string{strings.Repeat("x", api.MaxLabelBytes+1)}}, api.CodeBadArgument},
		{api.Draft{Labels: make([]string, api.MaxIssueLabels+1)}, api.CodeTooLarge},
	} {
		p.refuses(c.code, adding(person, forDev, c.draft))
	}
	assert.Equal(t, []string{"dev", "ops"}, p.refuses(api.CodeNoMemberWithRole, adding(person, api.Draft{Role: "qa"})).Allowed)
}

// fill adds issues until the board has as many as it may.
func (p *project) fill(d api.Draft) {
	for range api.MaxOpenIssues / api.MaxDrafts {
		p.change(adding(person, slices.Repeat([]api.Draft{d}, api.MaxDrafts)...))
	}
}

func TestOpenIssuesAreLimited(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.fill(forDev)
	p.refuses(api.CodeTooLarge, adding(person, forDev))
	p.do(person, api.ChangeComplete, 1)
	assert.Equal(t, api.MaxOpenIssues+1, p.add(forDev))
}

func TestARepeatedChangeGetsItsFirstAnswer(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	add, closing := adding(person, forDev), api.Change{Request: "close", Kind: api.ChangeComplete, Issue: 1}
	add.Request = "add"
	for range 2 {
		assert.Equal(t, []int{1}, p.change(add))
		assert.Equal(t, []int{1}, p.change(closing))
	}
	assert.Equal(t, 1, p.Last)
}

func TestCyclesAreRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	a := p.add(api.Draft{})
	b := p.add(api.Draft{DependsOn: []int{a}})
	c := p.add(api.Draft{DependsOn: []int{b}})
	child := p.add(api.Draft{Parent: a})

	for _, change := range []api.Change{
		editing(person, a, api.Edit{DependsOn: &[]int{a}}),
		editing(person, a, api.Edit{DependsOn: &[]int{child}}),
		editing(person, a, api.Edit{Parent: &a}),
		editing(person, a, api.Edit{Parent: &child}),
		editing(person, a, api.Edit{Parent: &c}),
		editing(person, child, api.Edit{DependsOn: &[]int{c}}),
		adding(person, api.Draft{Parent: child, DependsOn: []int{a}}),
	} {
		p.refuses(api.CodeDependencyCycle, change)
	}
	assert.Contains(t, p.refuses(api.CodeDependencyCycle, editing(person, a, api.Edit{DependsOn: &[]int{c}})).Message, "1 → 3 → 2 → 1")
	p.add(api.Draft{Parent: a, DependsOn: []int{child}})
	p.add(api.Draft{DependsOn: []int{a, b, c, child}})
}

func TestWritesStayInTheirSubtree(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	top := p.add(api.Draft{})
	mine, sibling := p.add(api.Draft{Parent: top}), p.add(api.Draft{Parent: top})
	by := task("t", "dev")
	by.Scope = mine

	child := p.change(adding(by, api.Draft{}))[0]
	assert.Equal(t, mine, p.card(child).Parent)
	p.do(by, api.ChangeComment, p.change(adding(by, api.Draft{Parent: child}))[0])
	for _, outside := range []int{top, sibling} {
		for _, kind := range []api.ChangeKind{api.ChangeEdit, api.ChangeComment, api.ChangeSplit, api.ChangeAttachPR, api.ChangeApprove, api.ChangeComplete, api.ChangeAbandon} {
			p.refuses(api.CodeOutOfScope, api.Change{By: by, Kind: kind, Issue: outside})
		}
		p.refuses(api.CodeOutOfScope, adding(by, api.Draft{Parent: outside}))
		p.refuses(api.CodeOutOfScope, editing(by, child, api.Edit{Parent: &outside}))
	}
	p.refuses(api.CodeOutOfScope, editing(by, child, api.Edit{Parent: new(0)}))
}

func TestAReplacedHolderCannotWrite(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	id := p.add(forDev)
	old := task("old", "dev")
	p.claim(old, id)
	old.Claim = api.Claim{Issue: id, Token: p.card(id).Token}
	p.do(old, api.ChangeComment, id)

	p.release(id, api.Release{})
	p.refuses(api.CodeNotAllowed, api.Change{By: old, Kind: api.ChangeComplete, Issue: id})
	p.claim(task("new", "dev"), id)
	for _, kind := range []api.ChangeKind{api.ChangeEdit, api.ChangeComment, api.ChangeAttachPR, api.ChangeComplete} {
		p.refuses(api.CodeAlreadyClaimed, api.Change{By: old, Kind: kind, Issue: id})
	}
	p.refuses(api.CodeAlreadyClaimed, adding(old, api.Draft{}))
	p.refuses(api.CodeAlreadyClaimed, api.Change{By: task("other", "dev"), Kind: api.ChangeComplete, Issue: id})
	p.do(person, api.ChangeComplete, id)
}

func TestIssuesThatBegetIssuesAreBounded(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	id := p.add(forDev)
	for range p.Config.MaxGenerations + 1 {
		id = p.change(adding(agentOf(p.work(api.StatusDone)), forDev))[0]
	}
	assert.Equal(t, api.IssueBlocked, p.card(id).Status)
	assert.Contains(t, p.card(id).Note.Preview, "max_generations")
	assert.Empty(t, p.wakes())

	p.do(person, api.ChangeReopen, id)
	assert.Zero(t, p.start().Generation)
}
