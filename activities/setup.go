package activities

import (
	"context"
	"time"

	"github.com/baton/baton/activities/internal/workspace"
	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
)

// furnish gives a new worktree what workspace.copy and workspace.setup ask for, and
// returns warnings. It passes what belongs in the transcript to log.
func (a *Activities) furnish(ctx context.Context, task api.Spec, tree *workspace.Tree, sources []api.Source, log func(api.Event)) ([]string, error) {
	if tree.Furnished() {
		return nil, nil
	}
	snapshot, role, err := a.roleOf(ctx, task)
	if err != nil {
		return nil, err
	}
	note := func(text string) { log(api.Event{Kind: api.EventNote, Text: text}) }
	wanted := snapshot.Settings.Workspace
	if task.Remote.Cloned {
		wanted = roles.Workspace{} // The project's secrets and its build are not another repository's.
	}
	f := workspace.Furnishing{Sources: sources, Project: snapshot.Project, Copy: wanted.Copy}
	if len(wanted.Setup) > 0 {
		f.Setup = func() error {
			line, began := roles.CommandLine(wanted.Setup), time.Now()
			note("Running workspace.setup: " + line)
			complaint, err := a.runProgram(ctx, program{
				argv: wanted.Setup, dir: tree.Dir(), env: role.Env, task: task.ID, key: task.Key,
				project: task.Project, tree: tree,
				limit: time.Duration(task.Role.Limits.Seconds) * time.Second,
			})
			switch {
			case err != nil:
				note("workspace.setup did not end: " + err.Error())
				return err
			case complaint != "":
				note("workspace.setup failed: " + complaint)
				return api.Errorf(api.CodeSetupFailed, "workspace.setup (%s) failed: %s", line, complaint)
			}
			note("workspace.setup took " + time.Since(began).Round(time.Millisecond).String() + ".")
			return nil
		}
	}
	warnings, err := tree.Furnish(ctx, f)
	for _, warning := range warnings {
		note(warning)
	}
	return warnings, err
}

// furnishForCheck is furnish for a worktree that no turn has run in, such as a plan's.
func (a *Activities) furnishForCheck(ctx context.Context, task api.Spec, tree *workspace.Tree) error {
	last, err := a.opts.Store.Checkpoint(ctx, task.Key)
	if err == nil {
		_, err = a.furnish(ctx, task, tree, nil, a.aside(ctx, task, last.Turn, last.Attempt, new(afterAttempt)))
	}
	return err
}
