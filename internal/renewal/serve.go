package renewal

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"github.com/baton/baton/internal/retry"
)

const (
	// patience is how long the agent's lock stays free for a CLI that has not come back. It asks again if it is later.
	patience = 3 * time.Second
	// longestHold keeps an agent from locking the user out, and the lock from looking abandoned.
	longestHold = abandoned - 10*time.Second
	lockPoll    = 20 * time.Millisecond
)

// serve keeps the two sides alike and answers the CLI's requests for the lock, until ctx ends.
func (n *loan) serve(ctx context.Context, running *sync.WaitGroup) error {
	n.shut()
	asked := make(chan struct{}, 1)
	err := watch(ctx, running, []string{filepath.Dir(n.user), filepath.Join(n.root.Name(), inner)}, func(dir, name string) {
		switch {
		case name == firstLock && dir != filepath.Dir(n.user):
			select {
			case asked <- struct{}{}:
			default:
			}
		case name == "", name == filepath.Base(n.user), name == filepath.Base(n.file):
			_ = n.sync() // It is tried again before a renewal, and at the end.
		}
	})
	if err := errors.Join(err, n.sync()); err != nil {
		return err
	}
	running.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-asked:
				n.admit(ctx)
			}
		}
	})
	return nil
}

// admit lets the CLI have its lock while the user's is held.
func (n *loan) admit(ctx context.Context) {
	var release func()
	var held bool
	_ = retry.Every(lockPoll).While(ctx, func() bool {
		release, held = n.take()
		return !held
	})
	if !held {
		return
	}
	defer release()
	if n.sync() != nil { // It would spend a token that may have been used.
		return
	}
	holding, cancel := context.WithTimeout(ctx, longestHold)
	defer cancel()
	_ = n.root.Remove(inner + suffix)
	retry.Pause(holding, patience)
	_ = retry.Every(lockPoll).While(holding, func() bool { return !n.shut() })
	_ = n.sync()
}
