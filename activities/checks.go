package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/workspace"
	"github.com/baton/baton/roles"
)

// roleOf returns a task's snapshot, and its role with the task's own checks and
// grant laid over it.
func (a *Activities) roleOf(ctx context.Context, task api.Spec) (*roles.Snapshot, *roles.Role, error) {
	var snapshot roles.Snapshot
	if err := a.opts.Store.GetJSON(ctx, task.Snapshot, &snapshot); err != nil {
		return nil, nil, err
	}
	snapshot.Project = a.opts.Projects.Dir(ctx, snapshot.Project) // where its skills' files are
	written, err := snapshot.RoleOf(task)
	if err != nil {
		return nil, nil, err
	}
	a.opts.Telemetry.Conceal(secretsOf(written)...)
	role := *written
	role.ReadOnly = task.Role.Grant.ReadOnly
	own := roles.Checks{OutputSchema: role.OutputSchema, Verify: role.Verify}
	if task.Checks.Len() > 0 {
		text, err := a.opts.Store.Text(ctx, task.Checks)
		if err != nil {
			return nil, nil, err
		}
		var given roles.Checks
		if err := json.Unmarshal([]byte(text), &given); err != nil {
			return nil, nil, err
		}
		own = own.With(given)
	}
	role.OutputSchema, role.Verify = own.OutputSchema, own.Verify
	return &snapshot, &role, nil
}

// check is the Check activity. A check that fails is its result, not an error.
func (a *Activities) check(ctx context.Context, in api.CheckInput) (checked api.Checked, err error) {
	snapshot, role, err := a.roleOf(ctx, in.Task)
	if err != nil {
		return checked, err
	}
	if in.ProjectCheck {
		role.Verify = snapshot.VerifyOf(role)
	}
	failed := func(code api.Code, detail string) (api.Checked, error) {
		text, err := a.opts.Store.PutText(ctx, detail)
		return api.Checked{Output: checked.Output, Code: code, Detail: text}, err
	}

	if len(role.OutputSchema) > 0 {
		text, textErr := a.opts.Store.Text(ctx, in.Text)
		output, outputErr := a.opts.Store.Text(ctx, in.Output)
		if err := errors.Join(textErr, outputErr); err != nil {
			return checked, err
		}
		typed, invalid := roles.Typed(role.OutputSchema, output, text)
		if invalid != nil {
			return failed(api.CodeSchemaInvalid, invalid.Error())
		}
		if checked.Output, err = a.opts.Store.PutText(ctx, string(typed)); err != nil {
			return checked, err
		}
	}
	if len(role.Verify) > 0 {
		complaint, err := a.verify(ctx, in, role)
		if err != nil {
			return checked, err
		} else if complaint != "" {
			return failed(api.CodeVerifyFailed, roles.CommandLine(role.Verify)+" failed: "+complaint)
		}
	}
	if in.Claim.Issue != 0 {
		if undone, err := a.leftUndone(ctx, in); err != nil {
			return checked, err
		} else if undone {
			return failed(api.CodeNoChange, fmt.Sprintf("the agent changed nothing for issue %d, and did not report success", in.Claim.Issue))
		}
	}
	return checked, nil
}

// verify runs a role's verify on the task's work, and returns how it failed.
func (a *Activities) verify(ctx context.Context, in api.CheckInput, role *roles.Role) (complaint string, err error) {
	ctx, leave, err := a.occupy(ctx, in.Task.Key, beforeFinish)
	if err != nil {
		return "", err
	}
	defer leave()
	note, err := a.postscript(ctx, in.Task)
	if err != nil {
		return "", err
	}
	dir := a.opts.Projects.Dir(ctx, in.Task.Project)
	var tree *workspace.Tree
	if in.Work.Repo != "" {
		err = a.outlast(ctx, func() (err error) {
			work := api.Work{Workspace: in.Work}
			if _, err = a.arrive(ctx, in.Task.Key, &work, store.Checkpoint{}); err == nil {
				tree, err = a.programs.Workspaces.Open(ctx, in.Task.Key, work.Workspace)
			}
			return err
		})
		if err != nil {
			return "", err
		}
		// No turn has run in a plan's worktree, or on a worker that is new to the task.
		if _, err := a.furnish(ctx, in.Task, tree, nil, note); err != nil {
			return "", err
		}
		steady := workspace.Steady(ctx, workspace.Grace)
		var hidden []string
		defer func() {
			if err = cmp.Or(err, tree.EndCheck(steady)); complaint != "" && len(hidden) > 0 {
				complaint += "\n\nIt ran without these files, which are ignored or left off the branch: " + api.Clip(fmt.Sprintf("%q", hidden), 1000)
			}
		}()
		err = a.outlast(ctx, func() (err error) {
			hidden, err = tree.BeginCheck(steady, in.Work.Commit)
			return err
		})
		if err == nil {
			_, err = a.furnish(ctx, in.Task, tree, nil, note) // if one of the setup's files has been hidden
		}
		if err != nil {
			return "", err
		}
		dir = tree.Dir()
	}
	return a.programs.RunNoted(ctx, "verify", note, program.Spec{
		Argv: role.Verify, Dir: dir, Env: role.Env, Task: in.Task.ID, Key: in.Task.Key,
		Project: in.Task.Project, Tree: tree,
		Limit: time.Duration(in.Task.Role.Limits.Seconds) * time.Second,
	})
}

func (a *Activities) checkRoles(ctx context.Context, snapshot *roles.Snapshot, root api.Role) (warnings []string, err error) {
	here := *snapshot
	here.Project = a.opts.Projects.Dir(ctx, snapshot.Project)
	return a.agents.CheckRoles(&here, root)
}
