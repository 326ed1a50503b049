// Package keylock keeps `baton gc` and a worker, which are different processes, from
// touching one task's files at once. A lock is a file under the scratch directory that
// lasts only while it is held, and the system releases it if its holder dies.
package keylock

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/baton/baton/internal/retry"
)

// errHeld is the error of [TryWrite] for a task that something is at work on.
var errHeld = errors.New("a worker is using it")

// Read waits until nobody has taken the key. Any number may share one.
func Read(ctx context.Context, scratch, key string) (release func(), err error) {
	stopped := retry.Every(10*time.Millisecond).While(ctx, func() bool {
		release, err = lock(scratch, key, syscall.LOCK_SH)
		return errors.Is(err, errHeld)
	})
	return release, cmp.Or(stopped, err)
}

// TryWrite gives the caller the key to itself, or fails at once.
func TryWrite(scratch, key string) (release func(), err error) {
	return lock(scratch, key, syscall.LOCK_EX)
}

func lock(scratch, key string, how int) (release func(), err error) {
	path := filepath.Join(scratch, ".locks", key)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	for {
		f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
		if err != nil {
			return nil, err
		}
		if err := syscall.Flock(int(f.Fd()), how|syscall.LOCK_NB); err != nil {
			_ = f.Close()
			if errors.Is(err, syscall.EWOULDBLOCK) {
				return nil, errHeld
			}
			return nil, err
		}
		if isAt(f, path) {
			return func() {
				if syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil && isAt(f, path) {
					_ = os.Remove(path)
				}
				// A child that is between fork and exec has the file open too.
				_, _ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN), f.Close()
			}, nil
		}
		_ = f.Close() // Its last holder has removed it.
	}
}

func isAt(f *os.File, path string) bool {
	open, openErr := f.Stat()
	named, namedErr := os.Stat(path)
	return openErr == nil && namedErr == nil && os.SameFile(open, named)
}
