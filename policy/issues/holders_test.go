package issues_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy/issues"
)

func TestFailuresBackOffAndThenBlock(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*project){
		"failed":        func(p *project) { p.work(api.StatusFailed) },
		"cancelled":     func(p *project) { p.work(api.StatusCancelled) },
		"unfinished":    func(p *project) { p.work(api.StatusUnfinished) },
		"never claimed": func(p *project) { p.end(api.TaskEnd{Task: p.start().Task, Status: api.StatusDone}) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			id := p.add(forDev)
			for _, rest := range []time.Duration{30 * time.Second, 2 * time.Minute, 10 * time.Minute, 30 * time.Minute} {
				fail(p)
				require.Equal(t, api.IssueOpen, p.card(id).Status)
				require.Equal(t, p.now.Add(rest), issues.NextChange(&p.Board, p.now))
				p.pass(rest - time.Millisecond)
				require.Empty(t, p.wakes())
				require.Equal(t, api.ReasonEmpty, p.claim(member("bob"), id))
				p.pass(time.Millisecond)
			}
			fail(p)
			assert.Equal(t, api.IssueBlocked, p.card(id).Status)
			assert.Zero(t, issues.NextChange(&p.Board, p.now))

			other := p.add(forDev)
			assert.Equal(t, other, p.work(api.StatusDone).Issue, "a blocked issue takes no seat")
			p.refuses(api.CodeNotAllowed, api.Change{By: task("t", "dev"), Kind: api.ChangeReopen, Issue: id})
			p.do(person, api.ChangeReopen, id)
			fail(p)
			assert.Equal(t, p.now.Add(30*time.Second), p.card(id).RetryAt)
		})
	}
}

func TestHandBacksByAgentsAreBounded(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	id := p.add(forDev)
	handBack := func(by api.Actor) api.Card {
		require.Equal(t, id, p.claim(by, 0))
		p.release(id, api.Release{HandBack: true, Reason: api.Inline("no key"), RetryIn: time.Minute})
		require.Equal(t, api.ReasonEmpty, p.claim(by, 0))
		p.pass(time.Minute)
		return p.card(id)
	}

	for range 5 {
		assert.Equal(t, api.IssueOpen, handBack(member("ann")).Status, "an outside holder spends nothing")
	}
	for _, want := range []api.IssueStatus{api.IssueOpen, api.IssueOpen, api.IssueBlocked} {
		card := handBack(task("t", "dev"))
		assert.Equal(t, want, card.Status)
		assert.Contains(t, card.Note.Preview, "no key")
	}
}

func TestReopeningDropsTheNoteOfWhatHeldAnIssueBack(t *testing.T) {
	t.Parallel()
	resting := func(p *project, _ int) { p.work(api.StatusFailed) }
	blocked := func(p *project, id int) {
		other := p.add(forDev)
		p.change(editing(person, id, api.Edit{DependsOn: &[]int{other}}))
		p.do(person, api.ChangeAbandon, other)
	}
	rejected := func(p *project, id int) {
		p.work(api.StatusDone)
		p.change(api.Change{Kind: api.ChangeReject, Issue: id, Note: api.Inline("Add a test")})
	}
	for name, c := range map[string]struct {
		before     func(*project, int)
		said, note string
	}{
		"resting":       {resting, "", ""},
		"blocked":       {blocked, "", ""},
		"with a word":   {blocked, "Do without it", "Do without it"},
		"not held back": {rejected, "", "Add a test"},
	} {
		p := newProject(t, withReviewer)
		id := p.add(forDev)
		c.before(p, id)
		require.NotZero(t, p.card(id).Note, name)

		p.change(api.Change{Kind: api.ChangeReopen, Issue: id, Note: api.Inline(c.said)})

		assert.Equal(t, c.note, p.card(id).Note.Preview, name)
	}
}

func TestReview(t *testing.T) {
	t.Parallel()
	p := newProject(t, withReviewer)
	id := p.add(forDev)
	p.refuses(api.CodeNotAllowed, api.Change{Kind: api.ChangeApprove, Issue: id})
	round := func(decision api.ChangeKind) api.Card {
		worked := p.work(api.StatusDone)
		require.Equal(t, api.IssueInReview, p.card(id).Status)
		require.Equal(t, api.ReasonEmpty, p.claim(member("bob"), id))
		review := p.start()
		require.Equal(t, "rae", review.Member)
		require.Equal(t, id, p.claim(agentOf(review), 0))
		p.change(api.Change{By: agentOf(review), Kind: decision, Issue: id, Note: api.Inline("the notes")})
		require.Empty(t, p.wakes(), "the reviewer still holds it")
		p.end(api.TaskEnd{Task: review.Task, Status: api.StatusDone, Work: api.Source{Branch: "baton/review", Commit: "bad"}})
		require.Equal(t, "baton/"+worked.Task, p.card(id).Work.Branch)
		require.Contains(t, p.card(id).Note.Preview, "the notes")
		return p.card(id)
	}

	for _, want := range []api.IssueStatus{api.IssueOpen, api.IssueOpen, api.IssueBlocked} {
		assert.Equal(t, want, round(api.ChangeReject).Status)
	}
	p.do(person, api.ChangeReopen, id)
	assert.Equal(t, api.IssueCompleted, round(api.ChangeApprove).Status)
}

func TestAReviewWithoutADecisionIsAFailure(t *testing.T) {
	t.Parallel()
	p := newProject(t, withReviewer)
	id := p.add(forDev)
	p.work(api.StatusDone)
	p.work(api.StatusDone)
	assert.Equal(t, api.IssueInReview, p.card(id).Status)
	assert.Equal(t, p.now.Add(30*time.Second), p.card(id).RetryAt)
}

func TestAPullRequestKeepsAnIssueInReview(t *testing.T) {
	t.Parallel()
	p := newProject(t, withReviewer)
	id := p.add(forDev)
	auto := p.start()
	attach := api.Change{By: agentOf(auto), Kind: api.ChangeAttachPR, Issue: id, PR: "acme/widgets#7"}
	p.refuses(api.CodeNotAllowed, attach)
	p.claim(agentOf(auto), id)
	p.change(attach)
	p.end(api.TaskEnd{Task: auto.Task, Status: api.StatusDone})

	p.do(person, api.ChangeApprove, id)
	assert.Equal(t, api.IssueInReview, p.card(id).Status)
	assert.Empty(t, p.wakes())
}

func TestAParentCompletesWithItsChildren(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	epic := p.add(api.Draft{Role: "dev", Priority: new(20), Labels: []string{"ui"}})
	by := task("t", "dev")
	p.claim(by, epic)
	parts := p.change(api.Change{By: by, Kind: api.ChangeSplit, Issue: epic, Drafts: []api.Draft{{Title: "One"}, {Title: "Two"}}})
	p.end(api.TaskEnd{Task: "t", Status: api.StatusDone})

	part := p.card(parts[0])
	assert.Equal(t, []any{epic, "dev", 20, []string{"ui"}}, []any{part.Parent, part.Role, part.Priority, part.Labels})
	p.refuses(api.CodeDependencyOpen, api.Change{Kind: api.ChangeComplete, Issue: epic})
	p.do(person, api.ChangeComplete, parts[0])
	assert.Equal(t, api.IssueOpen, p.card(epic).Status)
	p.do(person, api.ChangeAbandon, parts[1])
	assert.Equal(t, api.IssueCompleted, p.card(epic).Status)
}

func TestAnAbandonedDependencyAsksAPerson(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	dependency := p.add(api.Draft{})
	id := p.add(api.Draft{Role: "dev", DependsOn: []int{dependency}})
	p.do(person, api.ChangeAbandon, dependency)

	assert.Equal(t, api.IssueBlocked, p.card(id).Status)
	p.refuses(api.CodeDependencyFailed, adding(person, api.Draft{DependsOn: []int{dependency}}))
	p.do(person, api.ChangeReopen, id)
	assert.Equal(t, id, p.claim(member("ann"), 0))
}

func TestAnIssueThatComesBackToAnAbandonedDependencyAsksAPerson(t *testing.T) {
	t.Parallel()
	for name, comeBack := range map[string]func(p *project, id int){
		"handed back": func(p *project, id int) { p.release(id, api.Release{HandBack: true}) },
		"failed":      func(p *project, _ int) { p.end(api.TaskEnd{Task: "t", Status: api.StatusFailed}) },
		"rejected": func(p *project, id int) {
			p.end(api.TaskEnd{Task: "t", Status: api.StatusDone})
			p.change(api.Change{Kind: api.ChangeReject, Issue: id, Note: api.Inline("No")})
		},
	} {
		p := newProject(t, withReviewer)
		id, dependency := p.add(forDev), p.add(api.Draft{})
		p.claim(task("t", "dev"), id)
		p.change(editing(person, id, api.Edit{DependsOn: &[]int{dependency}}))
		p.do(person, api.ChangeAbandon, dependency)
		assert.Equal(t, api.IssueClaimed, p.card(id).Status, name)

		comeBack(p, id)

		assert.Equal(t, api.IssueBlocked, p.card(id).Status, name)
		assert.Contains(t, p.card(id).Note.Preview, "which was abandoned", name)
	}
}

func TestOldNewsOfALockIsIgnored(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	id := p.add(forDev)
	p.claim(member("ann"), id)
	granted := p.lock(id).Holding
	p.release(id, api.Release{})
	released := p.lock(id).Holding
	p.claim(member("bob"), id)

	for _, news := range []api.Holding{granted, released} {
		assert.True(t, issues.Held(&p.Board, news, p.now))
		assert.Equal(t, "bob", p.card(id).Holder.Name())
	}
	p.do(person, api.ChangeComplete, id)
	assert.False(t, issues.Held(&p.Board, granted, p.now))
}
