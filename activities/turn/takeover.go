package turn

import (
	"context"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/workspace"
)

// This file sees to it that a result counts only together with its files.

// takeOver returns the result of an earlier attempt that finished the turn, unless that
// attempt's edits are neither in a worktree nor on the branch.
func (t *attempt) takeOver(ctx context.Context, finished *api.TurnResult) (*api.TurnResult, error) {
	cut, ws := t.recorder.cut, t.Work.Workspace
	if !t.recorder.interrupted || ws.Repo == "" || t.Task.Role.Grant.ReadOnly || t.Files.HasEdits(ctx, t.Task.Key, ws, cut.Attempt) {
		return finished, nil
	}
	tip := workspace.LatestTip(ctx, ws.Repo, api.Source{Branch: ws.Branch, Commit: ws.Commit})
	if cut.Closed && (cut.Saved == "" || workspace.History(ws.Repo).Contains(ctx, tip, cut.Saved)) || ctx.Err() != nil {
		return finished, ctx.Err()
	}
	return nil, t.recorder.lose(ctx, lo.Ternary(ws.Travels(), cut.Saved, ""))
}
