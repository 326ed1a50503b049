package workspace

import (
	"context"
	"fmt"

	"github.com/baton/baton/api"
)

// FastForward moves an earlier task's branch forward to ws.Commit, so that the work on
// an issue stays on one branch. It fails, and moves nothing, if that would drop a
// commit or if someone has the branch checked out.
func FastForward(ctx context.Context, ws api.Workspace, branch string) (err error) {
	defer classify(&err)
	g := repository(ws.Repo)
	return exclusively(ctx, ws.Repo, func() error {
		if err := g.run(ctx, "merge-base", "--is-ancestor", "refs/heads/"+branch, ws.Commit); err != nil {
			return err
		}
		if taskHas(ws.Repo, branch) {
			return fmt.Errorf("%s is in use by a task", branch)
		}
		return g.run(ctx, "branch", "--force", "--", branch, ws.Commit)
	})
}

// LatestTip returns the tip of a source's branch if that goes on from its commit, as
// it does when a person has added to it since. Otherwise it returns the commit.
func LatestTip(ctx context.Context, repo string, source api.Source) string {
	g := repository(repo)
	tip, err := g.resolve(ctx, "refs/heads/"+source.Branch)
	if err != nil || tip == "" || tip != source.Commit && g.run(ctx, "merge-base", "--is-ancestor", source.Commit, tip) != nil {
		return source.Commit
	}
	return tip
}
