package activities

import (
	"context"
	"time"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/program"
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
	p := program.Spec{
		Dir: tree.Dir(), Env: role.Env, Task: task.ID, Key: task.Key, Project: task.Project, Tree: tree,
		Limit: time.Duration(task.Role.Limits.Seconds) * time.Second,
	}
	return a.programs.Furnish(ctx, p, workspace.Furnishing{Sources: sources, Project: snapshot.Project}, wanted, note)
}
