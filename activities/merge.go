package activities

import (
	"context"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/workspace"
)

// merge is the Merge activity: a fan-in that needs no agent unless it conflicts.
func (a *Activities) merge(ctx context.Context, in api.MergeInput) (api.Work, error) {
	ctx, leave, err := a.occupy(ctx, in.Key, beforeFinish)
	if err != nil {
		return in.Work, err
	}
	defer leave()
	var merged api.Work
	err = a.outlast(ctx, func() error {
		work := in.Work
		v, err := a.arrive(ctx, in.Key, &work, store.Checkpoint{})
		if err != nil {
			return err
		}
		if merged, err = a.mergeClean(workspace.Steady(ctx, workspace.Grace), in.Key, work); err != nil {
			return err
		}
		return v.send(ctx, merged.Commit)
	})
	return merged, err
}

func (a *Activities) mergeClean(ctx context.Context, key string, work api.Work) (api.Work, error) {
	tree, err := a.programs.Workspaces.Open(ctx, key, work.Workspace)
	if err != nil {
		return work, err
	}
	// After an error, the others may have been merged.
	if work.Unmerged, err = tree.MergeClean(ctx, work.Unmerged); err != nil {
		return work, err
	}
	commit, err := tree.Save(ctx, "Merge")
	if err == nil {
		work.Commit, work.Marked = commit, tree.Marked(work.Marked)
	}
	return work, err
}
