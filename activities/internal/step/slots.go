package step

import (
	"context"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"golang.org/x/sync/semaphore"
)

// Slots bounds the turns and checks that run at once on a worker.
type Slots struct {
	*semaphore.Weighted
	size int
}

// NewSlots returns so many free slots.
func NewSlots(size int) *Slots { return &Slots{semaphore.NewWeighted(int64(size)), size} }

// InSlot makes an activity other than a turn count towards the bound.
func InSlot[In, Out any](slots *Slots, fn func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (out Out, _ error) {
		if !slots.TryAcquire(1) {
			return out, temporal.NewApplicationErrorWithOptions(fmt.Sprintf("all %d agent slots of a worker were in use", slots.size), "",
				temporal.ApplicationErrorOptions{NextRetryDelay: time.Millisecond, Category: temporal.ApplicationErrorCategoryBenign})
		}
		defer slots.Release(1)
		return fn(ctx, in)
	}
}
