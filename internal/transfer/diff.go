package transfer

import (
	"context"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/workspace"
)

// Diff returns a task's changes, with those in its worktree if that is in worktrees, or
// else those that its worker has last stored.
func Diff(ctx context.Context, blobs *store.Store, worktrees string, s api.State, o workspace.DiffOptions) (api.Diff, error) {
	var saved string
	if s.Work.Travels() && s.Outcome == nil && !s.Turn.Finished {
		last, err := blobs.Checkpoint(ctx, s.Key)
		if err == nil && last.Turn == s.Turn.Number {
			err = RelayOf(blobs, s.Work.Workspace).Receive(ctx, last.Saved)
		}
		if err != nil {
			return api.Diff{}, err
		}
		if last.Turn == s.Turn.Number && workspace.History(s.Work.Repo).Contains(ctx, last.Saved, s.Work.Commit) {
			saved = last.Saved
		}
	}
	return workspace.New(worktrees).Diff(ctx, s, saved, o)
}
