package activities

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"sync"

	"github.com/baton/baton/internal/keylock"
	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/store"
)

// errSuperseded stops an attempt that its workflow has given up on.
var errSuperseded = store.ErrSuperseded

// The ranks of work that follows every attempt of a turn.
const (
	beforeFinish = math.MaxInt - 1
	afterAll     = math.MaxInt
)

// seats lets one activity at a time touch a task's files. After a sleep the
// workflow may have moved on while the old attempt has yet to notice, and the
// two must never run side by side.
type seats struct {
	mu    sync.Mutex
	taken map[string]*seat
}

type seat struct {
	rank  int
	evict context.CancelCauseFunc
	left  chan struct{}
}

// take waits for the task's seat, and makes an occupant of lower rank leave.
func (s *seats) take(ctx context.Context, key string, rank int) (_ context.Context, leave func(), err error) {
	ctx, evict := context.WithCancelCause(ctx)
	mine := &seat{rank: rank, evict: evict, left: make(chan struct{})}
	for {
		occupant := s.try(key, mine)
		if occupant == nil {
			return ctx, func() {
				s.mu.Lock()
				defer s.mu.Unlock()
				delete(s.taken, key)
				close(mine.left)
				evict(nil)
			}, nil
		}
		if occupant.rank < rank {
			occupant.evict(errSuperseded)
		}
		select {
		case <-occupant.left:
		case <-ctx.Done():
			evict(nil)
			return nil, nil, ctx.Err()
		}
	}
}

func (s *seats) try(key string, mine *seat) (occupant *seat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if occupant = s.taken[key]; occupant == nil {
		if s.taken == nil {
			s.taken = map[string]*seat{}
		}
		s.taken[key] = mine
	}
	return occupant
}

func (s *seats) occupied(key string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.taken[key] != nil
}

// occupy gives the caller a task to itself: no other activity works on it, and
// no process of an earlier attempt is alive.
func (a *Activities) occupy(ctx context.Context, key string, rank int) (_ context.Context, leave func(), err error) {
	ctx, vacate, err := a.seats.take(ctx, key, rank)
	if err != nil {
		return nil, nil, err
	}
	// `baton gc` may be at work on what the task left before it was retried. A lock that
	// cannot be made, as on a full disk, stops nothing: gc begins on no task that is live.
	leave = vacate
	if release, err := keylock.Share(ctx, a.programs.Scratch, key); err == nil {
		leave = func() {
			release()
			vacate()
		}
	} else if errors.Is(err, ctx.Err()) {
		vacate()
		return nil, nil, err
	}
	// An attempt removes its directory last, so one that is still there was killed.
	if _, err := os.Stat(a.programs.ScratchOf(key)); err != nil {
		return ctx, leave, nil
	}
	if err = process.Sweep(ctx, a.programs.ScratchOf(key)); err == nil {
		err = os.RemoveAll(a.programs.ScratchOf(key))
	}
	if err != nil {
		leave()
		return nil, nil, fmt.Errorf("clear away a killed attempt: %w", err)
	}
	return ctx, leave, nil
}
