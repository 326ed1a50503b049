package issues_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy/issues"
)

// A network holds every message that was ever sent. Any of them may arrive at any
// step, so each may be late, repeated or never delivered.
type network struct {
	*project
	sent []func()
	news []api.Holding
	// granted has each grant that a lock has told of, until it tells of its end.
	granted map[api.Claim]api.Holder
	ended   map[api.Claim]bool
	grants  int
}

func (n *network) send(deliver func()) { n.sent = append(n.sent, deliver) }

func (n *network) tell(h api.Holding) {
	n.news = append(n.news, h)
	n.send(func() { issues.Held(&n.Board, h, n.now) })
}

// ask plays a claimant. It may lose any answer and ask again under the same request.
func (n *network) ask(proposal *api.Proposal) {
	var latest string // the only bid whose verdict it still waits for
	n.send(func() {
		c := n.propose(*proposal)
		if c.Reason != "" {
			return
		}
		lock, bid := n.lock(c.Card.ID), n.bidFor(c)
		latest = bid.Request
		n.send(func() {
			issues.Claim(lock, bid, n.now)
			v := issues.Verdict(lock, bid.Request)
			if claim := (api.Claim{Issue: v.Issue, Token: v.Token}); v.Granted && !n.ended[claim] {
				n.granted[claim] = bid.Holder
				n.grants++
				n.tell(v.Holding)
				n.letGo(lock, claim, api.Bid{Request: n.request(), Holder: bid.Holder, Token: v.Token})
			} else if latest == bid.Request && !v.Granted && !v.Late && v.Holder != bid.Holder && !slices.Contains(proposal.Skip, v.Issue) {
				proposal.Skip = append(proposal.Skip, v.Issue)
			}
		})
	})
}

func (n *network) letGo(lock *api.Lock, claim api.Claim, bid api.Bid) {
	n.send(func() {
		issues.Release(lock, bid)
		if v := issues.Verdict(lock, bid.Request); v.Granted {
			delete(n.granted, claim)
			n.ended[claim] = true
			n.tell(v.Holding)
		}
	})
}

func (n *network) settle() {
	for _, h := range n.news {
		issues.Held(&n.Board, h, n.now)
	}
}

func TestNoOrderOfMessagesGivesTwoHoldersOrTwoIssues(t *testing.T) {
	t.Parallel()
	grants := 0
	rapid.Check(t, func(t *rapid.T) {
		n := &network{project: newProject(t), granted: map[api.Claim]api.Holder{}, ended: map[api.Claim]bool{}}
		n.add(forDev)
		deliver := func(among int) func(*rapid.T) {
			return func(t *rapid.T) {
				if len(n.sent) > 0 {
					n.sent[len(n.sent)-1-rapid.IntRange(0, min(among, len(n.sent))-1).Draw(t, "message")]()
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				if n.Last < 4 {
					n.add(api.Draft{Role: "dev", Priority: new(rapid.IntRange(9, 12).Draw(t, "priority"))})
				}
			},
			"claim": func(t *rapid.T) {
				by := rapid.SampledFrom([]api.Actor{member("ann"), member("bob"), task("t", "dev")}).Draw(t, "by")
				n.ask(&api.Proposal{Request: n.request(), By: by, Issue: rapid.IntRange(0, n.Last).Draw(t, "issue")})
			},
			"deliver the latest":   deliver(1),
			"deliver a recent one": deliver(4),
			"deliver any":          deliver(1000),
			// The one bound on delay: a lock's word reaches its board within seconds.
			"wait": func(t *rapid.T) {
				n.settle()
				n.pass(time.Duration(rapid.IntRange(1, 40).Draw(t, "seconds")) * time.Second)
			},
			"": func(t *rapid.T) {
				held, seats := map[int]bool{}, map[string]bool{}
				for claim, holder := range n.granted {
					require.False(t, held[claim.Issue], "an issue has two holders: %v", n.granted)
					require.False(t, seats[holder.Name()], "a seat has two issues: %v", n.granted)
					held[claim.Issue], seats[holder.Name()] = true, true
				}
			},
		})
		n.settle()
		for id, lock := range n.locks {
			require.Equal(t, lock.Holder, n.card(id).Holder)
		}
		grants += n.grants
	})
	require.Greater(t, grants, 100)
	if !testing.Short() { // with which rapid makes a fifth of its runs
		require.Greater(t, grants, 1000)
	}
}
