package issues_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy/issues"
)

func bid(request, name string, token int) api.Bid {
	return api.Bid{Request: request, Holder: api.Holder{Member: name}, Token: token, Deadline: noon}
}

func TestLockVerdicts(t *testing.T) {
	t.Parallel()
	l, now := &api.Lock{}, noon
	claim := func(b api.Bid) { issues.Claim(l, b, now) }
	renew := func(b api.Bid) { issues.Renew(l, b, now) }
	release := func(b api.Bid) { issues.Release(l, b) }

	for _, step := range []struct {
		send    func(api.Bid)
		bid     api.Bid
		granted bool
		holder  string
		token   int
	}{
		{claim, bid("nameless", "", 0), false, "", 0},
		{claim, bid("first", "ann", 0), true, "ann", 1},
		{claim, bid("second", "bob", 0), false, "ann", 1},
		{claim, bid("with the holder's token", "bob", 1), false, "ann", 1},
		{release, bid("another's release", "bob", 1), false, "ann", 1},
		{renew, bid("another's renewal", "bob", 1), false, "ann", 1},
		{renew, bid("renewal", "ann", 1), true, "ann", 1},
		{release, bid("release", "ann", 1), true, "", 2},
		{claim, bid("first", "ann", 0), true, "", 2},
		{claim, bid("from before the release", "bob", 0), false, "", 2},
		{claim, bid("third", "ann", 2), true, "ann", 3},
		{release, bid("release", "ann", 1), true, "ann", 3},
		{release, bid("of the earlier grant", "ann", 1), false, "ann", 3},
	} {
		step.send(step.bid)
		assert.Equal(t, step.granted, issues.Verdict(l, step.bid.Request).Granted, step.bid.Request)
		assert.Equal(t, []any{step.holder, step.token}, []any{l.Holder.Name(), l.Token}, step.bid.Request)
	}
	assert.Nil(t, issues.Verdict(l, "never sent"))
}

func TestALateClaimIsToldSo(t *testing.T) {
	t.Parallel()
	l := &api.Lock{}
	issues.Claim(l, bid("late", "ann", 0), noon.Add(time.Millisecond))
	assert.Equal(t, &api.Verdict{Request: "late", Late: true}, issues.Verdict(l, "late"))
}

func TestAClosedLockRefusesEveryone(t *testing.T) {
	t.Parallel()
	l := &api.Lock{Closed: true}
	issues.Claim(l, bid("sent", "ann", 0), noon)
	assert.False(t, issues.Verdict(l, "sent").Granted)
	assert.False(t, issues.Verdict(l, "lost").Granted)
	assert.Zero(t, l.Holder)
}

func TestAForgottenClaimIsNotGrantedAgain(t *testing.T) {
	t.Parallel()
	l := &api.Lock{}
	issues.Claim(l, bid("first", "ann", 0), noon)
	issues.Revoke(l, api.Release{})
	for i := range 1000 {
		issues.Claim(l, bid(fmt.Sprint(i), "bob", 0), noon)
	}
	assert.Nil(t, issues.Verdict(l, "first"))
	issues.Claim(l, bid("first", "ann", 0), noon)
	assert.Zero(t, l.Holder)
}

func TestALockOfAnEarlierBoardChangesNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	id := p.add(forDev)
	grant := api.Holding{Issue: id, Token: 1, Holder: api.Holder{Member: "ann"}, Lock: api.LockID("project-012345", id)}

	issues.Held(&p.Board, grant, p.now)
	assert.Equal(t, api.IssueOpen, p.card(id).Status)

	grant.Lock = api.LockID(p.Key, id)
	issues.Held(&p.Board, grant, p.now)
	assert.Equal(t, api.IssueClaimed, p.card(id).Status)
}
