package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/activities/internal/agent"
	"github.com/baton/baton/activities/internal/process"
	"github.com/baton/baton/activities/internal/workspace"
	"github.com/baton/baton/activities/store"
	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
)

// roleOf returns a task's snapshot, and its role with the task's own checks and
// grant laid over it.
func (a *Activities) roleOf(ctx context.Context, task api.Spec) (*roles.Snapshot, *roles.Role, error) {
	var snapshot roles.Snapshot
	if err := a.opts.Store.GetJSON(ctx, task.Snapshot, &snapshot); err != nil {
		return nil, nil, err
	}
	snapshot.Project = a.opts.Projects.dir(ctx, snapshot.Project) // where its skills' files are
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
	_, role, err := a.roleOf(ctx, in.Task)
	if err != nil {
		return checked, err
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
	return checked, nil
}

// verify runs a role's verify on the task's work, and returns how it failed.
func (a *Activities) verify(ctx context.Context, in api.CheckInput, role *roles.Role) (complaint string, err error) {
	ctx, leave, err := a.occupy(ctx, in.Task.Key, beforeFinish)
	if err != nil {
		return "", err
	}
	defer leave()
	dir := in.Task.Project
	var tree *workspace.Tree
	if in.Work.Repo != "" {
		err = a.outlast(ctx, func() (err error) {
			work := api.Work{Workspace: in.Work}
			if _, err = a.arrive(ctx, in.Task.Key, &work, store.Checkpoint{}); err == nil {
				tree, err = a.workspaces.Open(ctx, in.Task.Key, work.Workspace)
			}
			return err
		})
		if err != nil {
			return "", err
		}
		dir = tree.Dir()
		// What the command leaves behind, now or when it was killed, is not the task's work.
		tidy := func() error {
			_, err := tree.Discard(context.WithoutCancel(ctx), in.Work.Commit)
			return err
		}
		if err := tidy(); err != nil {
			return "", err
		}
		defer func() { err = cmp.Or(err, tidy()) }()
		if err := a.furnishForCheck(ctx, in.Task, tree); err != nil {
			return "", err
		}
	}
	return a.runProgram(ctx, program{
		argv: role.Verify, dir: dir, env: role.Env, task: in.Task.ID, key: in.Task.Key,
		project: in.Task.Project, tree: tree,
		limit: time.Duration(in.Task.Role.Limits.Seconds) * time.Second,
	})
}

// program is a command of the operator's, which runs with an agent's environment.
type program struct {
	argv       []string
	dir, stdin string
	env        map[string]string
	task, key  string
	limit      time.Duration

	// The program is confined to tree or, outside git, where that is nil, to project.
	project string
	tree    *workspace.Tree
	// unconfined is for a program that runs nothing that an agent wrote.
	unconfined bool
}

// runProgram returns how the program failed, with the end of its output. It
// returns an error only if it could not be seen through.
func (a *Activities) runProgram(ctx context.Context, p program) (complaint string, err error) {
	if err := os.MkdirAll(a.scratch(p.key), 0o700); err != nil {
		return "", err
	}
	defer os.RemoveAll(a.scratch(p.key))
	limited, cancel := context.WithTimeout(ctx, p.limit)
	defer cancel()
	defer whenWorkerStops(ctx, cancel)()

	backend, environ := a.backends[api.BackendCommand], lo.Ternary(p.unconfined, a.opts.Environ, a.environ)
	ended := backend.Run(limited, agent.Turn{
		Role: &roles.Role{Command: p.argv}, Dir: p.dir, Message: p.stdin, Observer: unobserved{},
		Env: append(agent.Environment(environ, backend, a.opts.PassEnv, p.env), api.EnvTaskID+"="+p.task, api.EnvBin+"="+a.opts.Bin),
		Launch: func(ctx context.Context, spec process.Spec) (*process.Process, error) {
			return a.start(ctx, spec, room{key: p.key, project: p.project, tree: p.tree, unconfined: p.unconfined})
		},
	})
	switch {
	case ended.Err == nil:
		return "", nil
	case api.AsError(ended.Err).Code == api.CodeNoSandbox: // which no agent can mend
		return "", ended.Err
	case errors.Is(limited.Err(), context.DeadlineExceeded) && ctx.Err() == nil:
		complaint = fmt.Sprintf("it was still running after %s", p.limit)
	case limited.Err() != nil || api.AsError(ended.Err).Code == api.CodeWorkerLost:
		return "", fmt.Errorf("%s was cut short", p.argv[0])
	default:
		complaint = ended.Err.Error()
	}
	if out := strings.TrimSpace(ended.Text[max(0, len(ended.Text)-api.InlineResultBytes):]); out != "" {
		complaint += "\n\nThe end of its output:\n" + out
	}
	return complaint, nil
}

type unobserved struct{}

func (unobserved) Event(api.Event)   {}
func (unobserved) Spend(agent.Spend) {}
func (unobserved) Conversing(string) {}
