package taskfiles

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

// The ranks of work that follows every attempt of a turn.
const (
	BeforeFinish = math.MaxInt - 1
	AfterAll     = math.MaxInt
)

// locks lets one activity at a time touch a task's files. After a sleep the
// workflow may have moved on while the old attempt has yet to notice, and the
// two must never run side by side.
type locks struct {
	mu    sync.Mutex
	taken map[string]*holder
}

type holder struct {
	rank  int
	evict context.CancelCauseFunc
	left  chan struct{}
}

// take waits for the task's lock, and makes an occupant of lower rank leave.
func (s *locks) take(ctx context.Context, key string, rank int) (_ context.Context, leave func(), err error) {
	ctx, evict := context.WithCancelCause(ctx)
	mine := &holder{rank: rank, evict: evict, left: make(chan struct{})}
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
			occupant.evict(store.ErrSuperseded)
		}
		select {
		case <-occupant.left:
		case <-ctx.Done():
			evict(nil)
			return nil, nil, ctx.Err()
		}
	}
}

func (s *locks) try(key string, mine *holder) (occupant *holder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if occupant = s.taken[key]; occupant == nil {
		if s.taken == nil {
			s.taken = map[string]*holder{}
		}
		s.taken[key] = mine
	}
	return occupant
}

func (s *locks) occupied(key string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.taken[key] != nil
}

// Occupy gives the caller a task to itself: no other activity works on it, and
// no process of an earlier attempt is alive.
func (m *Manager) Occupy(ctx context.Context, key string, rank int) (_ context.Context, leave func(), err error) {
	ctx, vacate, err := m.locks.take(ctx, key, rank)
	if err != nil {
		return nil, nil, err
	}
	// `baton gc` may be at work on what the task left before it was retried. A lock that
	// cannot be made, as on a full disk, stops nothing: gc begins on no task that is live.
	leave = vacate
	if release, err := keylock.Read(ctx, m.Programs.Scratch, key); err == nil {
		leave = func() {
			release()
			vacate()
		}
	} else if errors.Is(err, ctx.Err()) {
		vacate()
		return nil, nil, err
	}
	// An attempt removes its directory last, so one that is still there was killed.
	if _, err := os.Stat(m.Programs.ScratchOf(key)); err != nil {
		return ctx, leave, nil
	}
	if err = process.Sweep(ctx, m.Programs.ScratchOf(key)); err == nil {
		err = os.RemoveAll(m.Programs.ScratchOf(key))
	}
	if err != nil {
		leave()
		return nil, nil, fmt.Errorf("clear away a killed attempt: %w", err)
	}
	return ctx, leave, nil
}
