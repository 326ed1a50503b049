package turn

import (
	"context"
	"time"

	"github.com/baton/baton/activities/internal/step"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/workspace"
)

// autosaveEvery bounds the edits that are lost with a worker, where work travels.
const autosaveEvery = 10 * time.Second

// autosave stores the files of a running agent now and then, so that a retry on
// another worker goes on from them.
func (t *attempt) autosave() (stop func()) {
	// No commit can hold a merge in progress.
	if t.workdir.visit == nil || t.workdir.readOnly || t.workdir.merging() {
		return func() {}
	}
	ctx, last, due := store.Hurry(t.running), t.workdir.work.Commit, time.Now()
	return step.Every(autosaveEvery, func() {
		began := time.Now()
		if began.Before(due) {
			return
		}
		commit, err := t.workdir.peek(ctx, t.commitMessage()+" It was interrupted.")
		if err == nil && !workspace.History(t.Work.Repo).SameFiles(ctx, last, commit) {
			if err = t.workdir.visit.SendSnapshot(ctx, commit); err == nil {
				last = commit
				t.recorder.update(func(c *store.Checkpoint) { c.Saved = commit })
			}
		}
		if err != nil && ctx.Err() == nil {
			t.Logger.Warn("cannot store a running agent's files yet", "task", t.Task.ID, "error", err)
			return
		}
		// A large worktree is read less often.
		due = time.Now().Add(20 * time.Since(began))
	})
}

// secure stores the files of an agent that has stopped. The checkpoint may say that
// the turn is finished only then, or a retry elsewhere would report work that it lacks.
func (t *attempt) secure(ctx context.Context) error {
	work, err := t.closeWorkdir(ctx)
	if err == nil {
		t.secured = &work
		t.recorder.update(func(c *store.Checkpoint) { c.Close(work) })
	}
	return err
}
