package issues_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy/issues"
)

func TestQueueIsByPriorityThenAge(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for _, priority := range []int{10, 5, 20, 10, 20} {
		p.add(api.Draft{Role: "DEV", Priority: &priority})
	}
	p.add(api.Draft{Role: "ops", Priority: new(99)})
	p.add(api.Draft{Priority: new(99)})
	p.change(editing(person, 4, api.Edit{Title: new("An edit does not move it")}))

	for _, want := range []int{3, 5, 1, 4, 2} {
		require.Equal(t, want, p.claim(member("Ann"), 0))
		p.do(person, api.ChangeComplete, want)
	}
	assert.Equal(t, api.ReasonEmpty, p.claim(member("ann"), 0))
}

func TestAWokenMemberLeavesAnotherItsIssue(t *testing.T) {
	t.Parallel()
	// woken has ann on her way to issue 1 and bob on his to issue 2, and cy idle.
	woken := func() (p *project, ann, bob api.Actor) {
		p = newProject(t, func(c *api.BoardConfig) {
			c.Members = append(c.Members, api.Member{Name: "cy", Role: "dev", Budget: api.Dollar}, api.Member{Name: "desk", Role: "dev", External: true})
		})
		p.change(adding(person, forDev, forDev))
		autos := p.dispatch(false)
		require.Len(t, autos, 2)
		return p, agentOf(autos[0]), agentOf(autos[1])
	}

	p, ann, bob := woken()
	assert.Equal(t, 2, p.claim(bob, 0))
	assert.Empty(t, p.wakes())
	assert.Equal(t, 1, p.claim(ann, 0))

	p, _, bob = woken()
	urgent := p.add(api.Draft{Role: "dev", Priority: new(40)})
	assert.Equal(t, urgent, p.claim(bob, 0), "nobody was woken for it")

	p, _, bob = woken()
	p.change(editing(person, 1, api.Edit{Priority: new(40)}))
	assert.Equal(t, 1, p.claim(bob, 0), "ann may wait long for a slot")

	p, _, bob = woken()
	p.do(person, api.ChangeComplete, 2)
	assert.Equal(t, 1, p.claim(bob, 0), "there is no other")

	p, _, _ = woken()
	assert.Equal(t, 1, p.claim(member("desk"), 0), "one who was not woken goes by the queue")

	p, _, bob = woken()
	p.do(person, api.ChangeComplete, 2)
	repeated := api.Proposal{By: bob, Request: "once"}
	require.Equal(t, 1, p.propose(repeated).Card.ID)
	p.add(forDev)
	assert.Equal(t, 1, p.propose(repeated).Card.ID, "its bid may have been granted")
}

func TestOnlyAReadyIssueIsOffered(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	dependency := p.add(api.Draft{Role: "ops"})
	parent := p.add(api.Draft{Role: "dev", DependsOn: []int{dependency}})
	child := p.add(api.Draft{Role: "dev", Parent: parent})

	for _, id := range []int{0, parent, child} {
		assert.Equal(t, api.ReasonEmpty, p.claim(member("ann"), id), "a child waits for its parent's dependencies")
	}
	p.do(person, api.ChangeComplete, dependency)
	issues.Archived(&p.Board, issues.Closed(&p.Board, 10))
	assert.Equal(t, api.ReasonEmpty, p.claim(member("ann"), parent))
	assert.Equal(t, child, p.claim(member("ann"), 0))
	assert.Equal(t, api.ReasonTaken, p.claim(member("bob"), child))
}

func TestClaimsThatAreRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	ops, bobs, closed := p.add(api.Draft{Role: "ops"}), p.add(api.Draft{Assignee: "BOB"}), p.add(forDev)
	p.do(person, api.ChangeComplete, closed)
	confined := task("t", "ops")
	confined.Scope = bobs

	for _, c := range []struct {
		by    api.Actor
		issue int
		code  api.Code
	}{
		{member("ann"), ops, api.CodeNotInRole},
		{task("t", "dev"), ops, api.CodeNotInRole},
		{member("ann"), bobs, api.CodeNotAllowed},
		{member("ann"), closed, api.CodeNotAllowed},
		{member("ann"), 99, api.CodeUnknownIssue},
		{member("zed"), 0, api.CodeUnknownMember},
		{confined, ops, api.CodeOutOfScope},
	} {
		_, refusal := issues.Propose(&p.Board, api.Proposal{Request: p.request(), By: c.by, Issue: c.issue}, p.now)
		require.NotNil(t, refusal, "%+v", c)
		assert.Equal(t, c.code, refusal.Code)
	}
	assert.Empty(t, p.Reserved)
	assert.Equal(t, api.ReasonEmpty, p.claim(confined, 0))
	assert.Equal(t, api.ReasonEmpty, p.claim(member("ann"), 0))
	assert.Equal(t, bobs, p.claim(member("bob"), 0))
}

func TestASeatHoldsOneIssue(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	first, second := p.add(forDev), p.add(forDev)
	require.Equal(t, first, p.claim(member("ann"), 0))

	before := p.state()
	for _, id := range []int{0, first, second} {
		assert.Equal(t, api.ReasonWIP, p.claim(member("ann"), id))
	}
	assert.Equal(t, before, p.state())
}

func TestClaimsUnderWay(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	first, second := p.add(forDev), p.add(forDev)
	next := func(by api.Actor, skip ...int) api.Candidate { return p.propose(api.Proposal{By: by, Skip: skip}) }

	assert.Equal(t, first, next(member("ann")).Card.ID)
	assert.Equal(t, api.ReasonWIP, next(member("ann")).Reason)
	assert.Equal(t, second, next(member("bob")).Card.ID, "claimants are spread out")
	assert.Equal(t, first, next(task("t", "dev")).Card.ID, "but only the lock says no")
	assert.Equal(t, api.ReasonTaken, next(task("u", "dev"), first, second).Reason)
	assert.Empty(t, p.wakes())

	p.now = issues.NextChange(&p.Board, p.now)
	assert.Equal(t, []string{"ann#1", "bob#2"}, p.wakes(), "a claimant that vanished frees its seat")
}

func TestARepeatedProposalNamesTheSameIssue(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	first := p.add(forDev)
	proposal := api.Proposal{Request: "again", By: member("ann")}
	p.propose(proposal) // Its bid may have been granted.
	urgent := p.add(api.Draft{Role: "dev", Priority: new(40)})

	p.pass(time.Minute)
	p.propose(api.Proposal{By: member("oli")})
	assert.Equal(t, first, p.propose(proposal).Card.ID)
	proposal.Skip = []int{first}
	assert.Equal(t, urgent, p.propose(proposal).Card.ID)
}
