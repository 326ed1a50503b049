package e2e

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/board"
)

// A lockCall is a claim or a release, with its answer.
type lockCall struct {
	issue   int
	member  string
	release bool
	token   int // of the claim that was granted or released; zero for a claim that lost
}

type lockState struct {
	holder string
	token  int
}

// oneOwner is a mutex for each issue, whose token counts its changes of holder.
var oneOwner = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		return slices.Collect(maps.Values(lo.GroupBy(history, func(op porcupine.Operation) int { return op.Input.(lockCall).issue })))
	},
	Init: func() any { return lockState{} },
	Step: func(state, input, _ any) (bool, any) {
		switch s, call := state.(lockState), input.(lockCall); {
		case call.release:
			return s == lockState{call.member, call.token}, lockState{"", s.token + 1}
		case call.token == 0:
			return s.holder != "", s
		default:
			return s == lockState{"", call.token - 1}, lockState{call.member, call.token}
		}
	},
}

// An engineLife is a client whose calls end when its engine does.
type engineLife struct {
	board.Client
	ctx context.Context
}

// A contest records what claimants are told.
type contest struct {
	engine  atomic.Pointer[engineLife]
	began   time.Time
	grants  atomic.Int64
	mu      sync.Mutex
	history []porcupine.Operation
}

// call repeats f under one request ID until the board answers or refuses.
func (c *contest) call(ctx context.Context, f func(e *engineLife, request string) error) error {
	for request := rand.Text(); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		err := f(c.engine.Load(), request)
		if _, refused := errors.AsType[*api.Error](err); err == nil || refused {
			return err
		}
	}
	return ctx.Err()
}

func (c *contest) record(call lockCall, began time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.history = append(c.history, porcupine.Operation{Input: call, Call: int64(began), Return: int64(time.Since(c.began))})
}

// round tries for one issue, and gives it back if it gets it.
func (c *contest) round(ctx context.Context, member string, issue int) error {
	var claim board.Claim
	began := time.Since(c.began)
	err := c.call(ctx, func(e *engineLife, request string) (err error) {
		claim, err = e.Claim(e.ctx, api.Proposal{Request: request, By: asMember(member), Issue: issue})
		return err
	})
	if err != nil {
		return err
	} else if claim.Issue == nil && claim.Reason != api.ReasonTaken {
		return fmt.Errorf("%s holds nothing, and was told: %s", member, claim.Message)
	}
	call := lockCall{issue: issue, member: member, token: lo.FromPtr(claim.Issue).Token}
	if c.record(call, began); claim.Issue == nil {
		return nil
	}
	c.grants.Add(1)

	by := asMember(member)
	by.Claim, call.release, began = api.Claim{Issue: issue, Token: call.token}, true, time.Since(c.began)
	err = c.call(ctx, func(e *engineLife, request string) error {
		_, err := e.Release(e.ctx, request, by, issue, api.Release{})
		return err
	})
	c.record(call, began)
	return err
}

func TestClaimsAreLinearizable(t *testing.T) {
	t.Parallel()
	const issues = 4
	members, names := outsiders(32)
	w := newWorld(t).team(members...)
	w.add(forDev(issues)...)
	lock := w.lockID(1)

	c := &contest{began: time.Now()}
	connect := func() context.CancelFunc {
		ctx, cancel := context.WithCancel(t.Context())
		c.engine.Store(&engineLife{w.board, ctx})
		return cancel
	}
	disconnect := connect()
	var over atomic.Bool
	group, ctx := errgroup.WithContext(t.Context())
	for i, name := range names {
		group.Go(func() (err error) {
			for n := i; err == nil && !over.Load(); n++ {
				err = c.round(ctx, name, 1+n%issues)
				time.Sleep(100 * time.Millisecond)
			}
			return err
		})
	}
	goOn := func() {
		enough := c.grants.Load() + 2*issues
		w.eventually("more grants", func() bool { return c.grants.Load() >= enough || ctx.Err() != nil })
	}

	goOn()
	w.outgrow(lock, api.RenewSignal)
	w.outgrow(api.BoardID(w.project), api.EndedSignal)
	goOn()
	w.killEngine()
	disconnect()
	w.board = w.boardClient()
	defer connect()()
	goOn()
	over.Store(true)
	require.NoError(t, group.Wait())

	t.Logf("%d calls, %d grants", len(c.history), c.grants.Load())
	assert.Equal(t, porcupine.Ok, porcupine.CheckOperationsTimeout(oneOwner, c.history, patience))
	assert.Greater(t, len(c.history), 2*int(c.grants.Load()), "some claims lost")
	for _, id := range []string{lock, api.BoardID(w.project)} {
		assert.Greater(t, len(w.histories(w.board.Temporal, id)), 1, "%s continued as new", id)
	}
	for _, issue := range w.issues() {
		assert.Equal(t, api.IssueOpen, issue.Status)
	}
}
