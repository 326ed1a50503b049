package activities

import (
	"context"
	"time"

	"github.com/baton/baton/api"
)

// afterAttempt numbers the parts of a transcript that follow all of an attempt's own.
const afterAttempt = 90_000_000

// aside returns a function that adds to a task's transcript while its agent is not
// running, from the given part on. Unlike a [journal] it leaves the checkpoint
// alone, which would say that the agent had begun.
func (a *Activities) aside(ctx context.Context, task api.Spec, turn, attempt int, part *int) func(api.Event) {
	ctx = context.WithoutCancel(ctx)
	return func(e api.Event) {
		e.Time, e.Turn = time.Now(), turn
		if err := a.opts.Store.PutLog(ctx, task.Key, attempt, *part, []api.Event{e}); err != nil {
			a.opts.Logger.Warn("cannot store a part of a transcript", "task", task.ID, "error", err)
		}
		*part++
	}
}
