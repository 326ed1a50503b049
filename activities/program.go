package activities

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/samber/lo"
	"go.temporal.io/sdk/activity"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/workspace"
	"github.com/baton/baton/roles"
)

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
	if activity.IsActivity(ctx) {
		defer whenWorkerStops(ctx, cancel)()
	}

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

// runNoted is runProgram for the setting called name, with its start and its end in a transcript.
func (a *Activities) runNoted(ctx context.Context, name string, note func(string), p program) (complaint string, err error) {
	note("Running " + name + ": " + roles.CommandLine(p.argv))
	began := time.Now()
	switch complaint, err = a.runProgram(ctx, p); {
	case err != nil:
		note(name + " did not end: " + err.Error())
	case complaint != "":
		note(name + " failed: " + complaint)
	default:
		note(fmt.Sprintf("%s succeeded in %s.", name, time.Since(began).Round(time.Millisecond)))
	}
	return complaint, err
}

type unobserved struct{}

func (unobserved) Event(api.Event)   {}
func (unobserved) Spend(agent.Spend) {}
func (unobserved) Conversing(string) {}
