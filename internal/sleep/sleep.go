// Package sleep is [time.Sleep] for a caller with a context.
package sleep

import (
	"context"
	"time"
)

// For returns nil after d, or the error of ctx if that is done first.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
