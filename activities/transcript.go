package activities

import (
	"context"
	"time"

	"github.com/baton/baton/api"
)

// aside returns a function that adds a note to a task's transcript while its agent is
// not running, as the part that next names. Unlike a [journal] it leaves the checkpoint
// alone, which would say that the agent had begun.
func (a *Activities) aside(ctx context.Context, task api.Spec, turn, attempt int, next func() int) (note func(string)) {
	ctx = context.WithoutCancel(ctx)
	return func(text string) {
		e := api.Event{Time: time.Now(), Turn: turn, Kind: api.EventNote, Text: text}
		if err := a.opts.Store.PutLog(ctx, task.Key, attempt, next(), []api.Event{e}); err != nil {
			a.opts.Logger.Warn("cannot store a part of a transcript", "task", task.ID, "error", err)
		}
	}
}

// preface is aside for the time before the attempt's agent starts.
func (t *attempt) preface(ctx context.Context) (note func(string)) {
	return t.aside(ctx, t.Task, t.Number, t.Attempt, func() int {
		t.journal.parts++
		return t.journal.parts - 1
	})
}

// postscript is aside for the time after a task's last attempt. Numbered by the clock,
// its parts follow that attempt's own, and those of any earlier postscript.
func (a *Activities) postscript(ctx context.Context, task api.Spec) (note func(string), _ error) {
	last, err := a.opts.Store.Checkpoint(ctx, task.Key)
	return a.aside(ctx, task, last.Turn, last.Attempt, func() int { return int(time.Now().UnixMicro()) }), err
}
