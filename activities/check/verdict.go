package check

import (
	"context"
	"slices"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/workspace"
)

// leftUndone reports whether a task has nothing to show for the issue that it holds: no
// change to a file, and no new child issue. Outside git it takes the files for unchanged.
func (a *Activities) leftUndone(ctx context.Context, in api.CheckInput) (bool, error) {
	if in.Work.Repo != "" {
		var changed bool
		err := a.Waits.Outlast(ctx, func() error {
			_, err := a.Files.BringHere(ctx, &in.Work)
			if err == nil {
				changed, err = workspace.History(in.Work.Repo).Changed(ctx, in.Claim.Starts, in.Work.Commit)
			}
			return err
		})
		if changed || err != nil {
			return false, err
		}
	}
	_, cards, err := a.Boards(in.Task.Project).Index(ctx)
	return !slices.ContainsFunc(cards, func(c api.Card) bool {
		return c.Parent == in.Claim.Issue && !c.Status.Closed() || c.ID == in.Claim.Issue && len(c.Parts) > in.Claim.Parts
	}), err
}
