// Package transcript adds to a task's transcript what happens while its agent is not running.
package transcript

import (
	"context"
	"log/slog"
	"time"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/store"
)

// Notes writes such notes to the store.
type Notes struct {
	Store  *store.Store
	Logger *slog.Logger
}

// Aside returns a function that adds a note to a task's transcript while its agent is
// not running, as the part that next names. Unlike a turn's recorder it leaves the checkpoint
// alone, which would say that the agent had begun.
func (n Notes) Aside(ctx context.Context, task api.Spec, turn, attempt int, next func() int) (note func(string)) {
	ctx = context.WithoutCancel(ctx)
	return func(text string) {
		e := api.Event{Time: time.Now(), Turn: turn, Kind: api.EventNote, Text: text}
		if err := n.Store.PutLog(ctx, task.Key, attempt, next(), []api.Event{e}); err != nil {
			n.Logger.Warn("cannot store a part of a transcript", "task", task.ID, "error", err)
		}
	}
}
