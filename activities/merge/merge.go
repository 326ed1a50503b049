// Package merge merges other tasks' work into a task's branch.
package merge

import (
	"context"

	"github.com/baton/baton/activities/internal/step"
	"github.com/baton/baton/activities/internal/taskfiles"
	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/workspace"
)

// Activities has the Merge activity.
type Activities struct {
	Files *taskfiles.Manager
	Waits *step.Waits
}

// Merge is the Merge activity: a fan-in that needs no agent unless it conflicts.
func (a *Activities) Merge(ctx context.Context, in api.MergeInput) (api.Work, error) {
	ctx, leave, err := a.Files.Occupy(ctx, in.Key, taskfiles.BeforeFinish)
	if err != nil {
		return in.Work, err
	}
	defer leave()
	var merged api.Work
	err = a.Waits.Outlast(ctx, func() error {
		work := in.Work
		v, err := a.Files.Arrive(ctx, in.Key, &work, store.Checkpoint{})
		if err != nil {
			return err
		}
		if merged, err = a.Files.MergeClean(workspace.Steady(ctx, workspace.Grace), in.Key, work); err != nil {
			return err
		}
		return v.Send(ctx, merged.Commit)
	})
	return merged, err
}
