package activities

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/samber/lo"
	"go.temporal.io/sdk/activity"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/workspace"
)

// passing reports whether an error is the machine's and not the task's: a full disk, or
// a project's remote that is away. Git says so only in words.
func passing(err error) bool {
	if err == nil {
		return false
	}
	said := strings.ToLower(err.Error())
	return errors.As(err, new(*workspace.Unreachable)) || api.AsError(err).Code == api.CodeForgeUnavailable ||
		lo.SomeBy([]string{"no space left on device", "disk quota exceeded", "out of diskspace"}, func(sign string) bool { return strings.Contains(said, sign) })
}

// outlast repeats a step of a task for as long as its error is passing, unless the
// activity or its worker is stopped. The step must be safe to repeat.
func (a *Activities) outlast(ctx context.Context, step func() error) error {
	key := stallKey(ctx)
	defer a.stalls.Delete(key)
	for pause := time.Second; ; pause = min(2*pause, 10*time.Second) {
		err := step()
		if !passing(err) {
			return err
		}
		a.stalls.Store(key, err)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-activity.GetWorkerStopChannel(ctx):
			return errSuperseded
		}
	}
}

func stallKey(ctx context.Context) string { return string(activity.GetInfo(ctx).TaskToken) }

// stalled says what keeps an activity from going on, if anything does.
func (a *Activities) stalled(ctx context.Context) string {
	if err, ok := a.stalls.Load(stallKey(ctx)); ok {
		return api.Clip("its worker's disk or remote: "+err.(error).Error(), api.ReasonBytes)
	}
	if outage := a.opts.Store.Waiting(); outage != nil {
		return api.Clip("the store: "+outage.Error(), api.ReasonBytes)
	}
	return ""
}
