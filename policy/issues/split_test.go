package issues_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy/issues"
)

// split has a task claim the issue, split it and end done. It returns the child.
func (p *project) split(id int, pr string) int {
	by := task(p.request(), "dev")
	p.claim(by, id)
	p.change(api.Change{By: by, Kind: api.ChangeAttachPR, Issue: id, PR: pr})
	child := p.change(api.Change{By: by, Kind: api.ChangeSplit, Issue: id, Drafts: []api.Draft{{Title: "part"}}})[0]
	p.end(api.TaskEnd{Task: by.Task, Status: api.StatusDone, Issue: id})
	return child
}

func TestSplittingForEverAsksAPerson(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	id := p.add(forDev)
	for range p.Config.MaxHandBacks + 1 {
		assert.Equal(t, api.IssueOpen, p.card(id).Status)
		p.do(task("other", "dev"), api.ChangeAbandon, p.split(id, ""))
	}
	assert.Equal(t, api.IssueBlocked, p.card(id).Status)
}

func TestChildrenDoNotCompleteWhatATaskLeftUnfinished(t *testing.T) {
	t.Parallel()
	failed := api.TaskEnd{Task: "first", Status: api.StatusFailed, Unfinished: true}
	p := newProject(t)
	id, first := p.add(forDev), task("first", "dev")
	p.claim(first, id)
	child := p.change(adding(first, api.Draft{Parent: id}))[0]
	p.end(failed)
	p.do(person, api.ChangeComplete, child)
	assert.Equal(t, api.IssueOpen, p.card(id).Status)

	p.do(person, api.ChangeReopen, id)
	p.do(person, api.ChangeComplete, p.split(id, ""))
	assert.Equal(t, api.IssueCompleted, p.card(id).Status, "a task has ended done since")

	id = p.add(forDev)
	p.claim(first, id)
	p.end(failed)
	p.do(person, api.ChangeComplete, p.add(api.Draft{Parent: id}))
	assert.Equal(t, api.IssueCompleted, p.card(id).Status, "a later child begins from its work")
}

func TestAPlannerThatFailsMayHaveLeftChildrenOut(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	id, planner := p.add(api.Draft{}), task("planner", "lead")
	planner.MayPreClaim = true
	plan := func(end api.TaskEnd) api.Card {
		p.do(person, api.ChangeComplete, p.change(adding(planner, api.Draft{Parent: id}))[0])
		p.end(end)
		return p.card(id)
	}

	left := plan(api.TaskEnd{Task: "planner", Status: api.StatusFailed, Unfinished: true})
	assert.Equal(t, api.IssueOpen, left.Status)
	assert.Contains(t, left.Note.Preview, "some may be missing")
	assert.Equal(t, api.IssueCompleted, plan(api.TaskEnd{Task: "planner", Status: api.StatusDone}).Status)
}

func TestAParentWithAPullRequestStaysInReview(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	id := p.add(forDev)
	p.do(person, api.ChangeComplete, p.split(id, "https://example.com/1"))
	assert.Equal(t, api.IssueInReview, p.card(id).Status)

	p.refuses(api.CodeNotAllowed, api.Change{By: task("t", "Dev"), Kind: api.ChangeApprove, Issue: id})
	p.add(api.Draft{Parent: id})
	p.refuses(api.CodeDependencyOpen, api.Change{Kind: api.ChangeApprove, Issue: id})
}

func TestTheBoardNamesAnIssueThatNoDispatcherFits(t *testing.T) {
	t.Parallel()
	p := newProject(t, onlyDispatchers(api.Dispatcher{Role: "dev", Trigger: api.TriggerOpen, Label: "bug"}))
	p.add(api.Draft{Role: "dev", Labels: []string{"bug"}})
	assert.Empty(t, issues.Overview(&p.Board, p.now).Waiting)
	p.add(forDev)
	assert.Contains(t, issues.Render(issues.Overview(&p.Board, p.now), p.now, issues.AgentBoardChars), "such as #2")
}
