package workspace

import (
	"context"

	"github.com/baton/baton/api"
)

// Carry moves an earlier task's branch forward to ws.Commit, so that the work on
// an issue stays on one branch. It fails, and moves nothing, if that would drop a
// commit or if someone has the branch checked out.
func Carry(ctx context.Context, ws api.Workspace, branch string) (err error) {
	defer classify(&err)
	g := repository(ws.Repo)
	return exclusively(ctx, ws.Repo, func() error {
		if err := g.run(ctx, "merge-base", "--is-ancestor", "refs/heads/"+branch, ws.Commit); err != nil {
			return err
		}
		return g.run(ctx, "branch", "--force", "--", branch, ws.Commit)
	})
}
