package activities

import (
	"context"
	"time"

	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/workspace"
)

// draftEvery bounds the edits that are lost with a worker, where work travels.
const draftEvery = 10 * time.Second

// keepDrafts stores the files of a running agent now and then, so that a retry on
// another worker goes on from them.
func (t *attempt) keepDrafts() (stop func()) {
	// No commit can hold a merge in progress.
	if t.desk.visit == nil || t.desk.readOnly || t.desk.merging() {
		return func() {}
	}
	ctx, last, due := store.Hurry(t.running), t.desk.work.Commit, time.Now()
	return every(draftEvery, func() {
		began := time.Now()
		if began.Before(due) {
			return
		}
		commit, err := t.desk.peek(ctx, t.commitMessage()+" It was interrupted.")
		if err == nil && !workspace.History(t.Work.Repo).SameFiles(ctx, last, commit) {
			if err = t.desk.visit.sendDraft(ctx, commit); err == nil {
				last = commit
				t.journal.update(func(c *store.Checkpoint) { c.Saved = commit })
			}
		}
		if err != nil && ctx.Err() == nil {
			t.opts.Logger.Warn("cannot store a running agent's files yet", "task", t.Task.ID, "error", err)
			return
		}
		// A large worktree is read less often.
		due = time.Now().Add(20 * time.Since(began))
	})
}

// secure stores the files of an agent that has stopped. The checkpoint may say that
// the turn is finished only then, or a retry elsewhere would report work that it lacks.
func (t *attempt) secure(ctx context.Context) error {
	work, err := t.closeDesk(ctx)
	if err == nil {
		t.secured = &work
		t.journal.update(func(c *store.Checkpoint) { c.Close(work) })
	}
	return err
}

// awaitClosed gives an attempt on another worker the time to notice that its task was
// terminated, and to store its files.
func (a *Activities) awaitClosed(ctx context.Context, key string, attempt int) error {
	const patience, poll = 15 * time.Second, 250 * time.Millisecond
	for began := time.Now(); time.Since(began) < patience; time.Sleep(poll) {
		if last, err := a.opts.Store.Checkpoint(ctx, key); err != nil || last.Attempt != attempt || last.Closed {
			return err
		}
	}
	return nil
}
