package step

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"
	"go.temporal.io/sdk/activity"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/retry"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/workspace"
)

// Waits lets a worker's activities wait out a fault of the machine, and says why they wait.
type Waits struct {
	Store *store.Store

	reasons sync.Map // task token -> why the activity waits
}

// Passing reports whether an error is the machine's and not the task's: a full disk, or
// a project's remote that is away. Git says so only in words.
func Passing(err error) bool {
	if err == nil {
		return false
	}
	said := strings.ToLower(err.Error())
	return errors.As(err, new(*workspace.Unreachable)) || api.AsError(err).Code == api.CodeForgeUnavailable ||
		lo.SomeBy([]string{"no space left on device", "disk quota exceeded", "out of diskspace"}, func(sign string) bool { return strings.Contains(said, sign) })
}

// Outlast repeats a step of a task for as long as its error is passing, or the user has the
// task's branch checked out, unless the activity or its worker is stopped.
// The step must be safe to repeat.
func (w *Waits) Outlast(ctx context.Context, step func() error) (err error) {
	key := keyOf(ctx)
	defer w.reasons.Delete(key)
	waiting, stop := UntilWorkerStops(ctx, store.ErrSuperseded)
	defer stop(nil)
	if retry.Doubling(time.Second, 10*time.Second).While(waiting, func() bool {
		err = step()
		again := Passing(err) || workspace.WaitsForUser(err)
		if again {
			w.reasons.Store(key, err)
		}
		return again
	}) != nil {
		return context.Cause(waiting)
	}
	return err
}

func keyOf(ctx context.Context) string { return string(activity.GetInfo(ctx).TaskToken) }

// Reason says what keeps an activity from going on, if anything does.
func (w *Waits) Reason(ctx context.Context) string {
	if err, ok := w.reasons.Load(keyOf(ctx)); ok {
		return api.Clip(lo.Ternary(workspace.WaitsForUser(err.(error)), "your checkout: ", "its worker's disk or remote: ")+err.(error).Error(), api.ReasonBytes)
	}
	if outage := w.Store.Waiting(); outage != nil {
		return api.Clip("the store: "+outage.Error(), api.ReasonBytes)
	}
	return ""
}
