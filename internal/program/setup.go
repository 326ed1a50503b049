package program

import (
	"context"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/sandbox"
	"github.com/baton/baton/internal/workspace"
	"github.com/baton/baton/roles"
)

// SetUp makes the worktree of a program ready, and runs the setup as that program would be run.
func (r *Runner) SetUp(ctx context.Context, p Spec, f workspace.Setup, wanted roles.Workspace, note func(string)) ([]string, error) {
	if f.Copy, p.Argv = wanted.Copy, wanted.Setup; len(wanted.Setup) > 0 {
		p.Tenant = sandbox.Setup
		f.Run = func() error {
			complaint, err := r.RunNoted(ctx, "workspace.setup", note, p)
			if complaint != "" {
				return api.Errorf(api.CodeSetupFailed, "workspace.setup (%s) failed: %s", roles.CommandLine(wanted.Setup), complaint)
			}
			return err
		}
	}
	warnings, err := p.Tree.SetUp(ctx, f)
	for _, warning := range warnings {
		note(warning)
	}
	return warnings, err
}
