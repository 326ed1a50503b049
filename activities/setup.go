package activities

import (
	"context"
	"time"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/workspace"
	"github.com/baton/baton/roles"
)

// furnish gives a new worktree what workspace.copy and workspace.setup ask for, and
// returns warnings. It passes what belongs in the transcript to note.
func (a *Activities) furnish(ctx context.Context, task api.Spec, tree *workspace.Tree, sources []api.Source, note func(string)) ([]string, error) {
	if tree.Furnished() {
		return nil, nil
	}
	snapshot, role, err := a.roleOf(ctx, task)
	if err != nil {
		return nil, err
	}
	wanted := snapshot.Settings.Workspace
	if task.Remote.Cloned {
		wanted = roles.Workspace{} // The project's secrets and its build are not another repository's.
	}
	p := program{
		dir: tree.Dir(), env: role.Env, task: task.ID, key: task.Key, project: task.Project, tree: tree,
		limit: time.Duration(task.Role.Limits.Seconds) * time.Second,
	}
	return a.furnishFor(ctx, p, workspace.Furnishing{Sources: sources, Project: snapshot.Project}, wanted, note)
}

// furnishFor furnishes the worktree of a program, and runs the setup as that would be run.
func (a *Activities) furnishFor(ctx context.Context, p program, f workspace.Furnishing, wanted roles.Workspace, note func(string)) ([]string, error) {
	if f.Copy, p.argv = wanted.Copy, wanted.Setup; len(wanted.Setup) > 0 {
		f.Setup = func() error {
			complaint, err := a.runNoted(ctx, "workspace.setup", note, p)
			if complaint != "" {
				return api.Errorf(api.CodeSetupFailed, "workspace.setup (%s) failed: %s", roles.CommandLine(wanted.Setup), complaint)
			}
			return err
		}
	}
	warnings, err := p.tree.Furnish(ctx, f)
	for _, warning := range warnings {
		note(warning)
	}
	return warnings, err
}
