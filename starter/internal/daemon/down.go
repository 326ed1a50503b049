package daemon

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/baton/baton/worker/config"
)

// stopTimeout is how long an engine has to stop its agents and save their work.
const stopTimeout = 45 * time.Second

// Down stops the home's engine and waits until it is gone. It returns the PID
// that the engine had, or 0 if none was running. One that does not stop in time
// is killed, which tasks survive.
func Down(ctx context.Context, home config.Home) (pid int, err error) {
	r, err := probe(home)
	if err != nil || r.Phase == absent {
		return 0, err
	}
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		// SIGCONT lets an engine that was suspended with Ctrl-Z act on the signal.
		if err = errors.Join(syscall.Kill(r.PID, sig), syscall.Kill(r.PID, syscall.SIGCONT)); err == nil || errors.Is(err, syscall.ESRCH) {
			err = awaitExit(ctx, home, r.PID, stopTimeout)
		}
		if ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
			break
		}
	}
	if err != nil {
		return 0, fmt.Errorf("stopping the engine (pid %d): %w", r.PID, err)
	}
	return r.PID, nil
}

// awaitExit waits until the engine with the given PID is gone, even if another
// has taken its place at once.
func awaitExit(ctx context.Context, home config.Home, pid int, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	_, err := await(ctx, home, func(r record) bool { return r.PID != pid })
	return err
}
