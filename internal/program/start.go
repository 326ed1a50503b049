package program

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/sandbox"
	"github.com/baton/baton/internal/workspace"
)

// A Scope is where a program runs, and what it may touch there.
type Scope struct {
	Key      string // the task's, if there is one
	Project  string
	Tree     *workspace.Tree // nil for a program that runs in the project itself
	ReadOnly bool
	State    agent.StateAccess
	Network  Network
	// Tenant is that of [sandbox.Paths].
	Tenant sandbox.Tenant
	// Unconfined is for the operator's own programs.
	Unconfined bool
}

// Start is the one way to start a task's program.
func (r *Runner) Start(ctx context.Context, spec process.Spec, at Scope) (*process.Process, error) {
	spec.MaxMemory = r.MaxMemory
	if at.Key != "" {
		spec.Mark = r.ScratchOf(at.Key)
	}
	switch {
	case at.Unconfined:
	case r.Refusal != nil: // another worker has admitted the root
		return nil, r.Refusal
	case r.box != nil:
		paths, err := r.paths(ctx, at)
		if err == nil {
			r.connect(&spec, &paths, at.Network)
			spec, err = r.box.Confine(spec, paths)
		}
		if err != nil {
			return nil, err
		}
	}
	return process.Start(ctx, spec)
}

func (r *Runner) paths(ctx context.Context, at Scope) (paths sandbox.Paths, err error) {
	at.Project = r.Projects.Dir(ctx, at.Project)
	if at.Tree != nil {
		paths = at.Tree.SandboxPaths(at.Project)
	} else {
		// Baton, git and the agent CLIs take orders from these.
		paths.Workspace = at.Project
		for _, name := range slices.Concat([]string{".baton"}, agent.SettingsDirs(), []string{".git"}) {
			paths.Reserved = append(paths.Reserved, filepath.Join(at.Project, name))
		}
		paths.GitConfigs = []string{filepath.Join(at.Project, ".git", "config")}
	}
	// In a worktree, whoever starts a read-only agent drops its changes afterwards. A layer
	// would not show the work that is merged in while it runs.
	paths.ReadOnly = at.ReadOnly && at.Tree == nil
	paths.Private, paths.Writable = at.State.Private, at.State.Writable
	paths.Binds, paths.Commands = slices.Concat(paths.Binds, at.State.Binds), slices.Concat(paths.Commands, at.State.Commands)
	paths.Tenant = lo.Ternary(at.State.Installs, sandbox.Agent, at.Tenant)
	paths.Readable = slices.Concat(paths.Readable, at.State.Readable, []string{r.Bin})
	if at.Key != "" {
		paths.Readable = append(paths.Readable, r.ScratchOf(at.Key))
		paths.Homes = r.Workspaces.Homes(at.Key)
	}
	paths.Hidden = append(paths.Hidden, at.State.Hidden...)
	// Any backend's state is hidden from the others.
	for _, b := range r.Backends {
		paths.Hidden = append(paths.Hidden, b.State(r.Environ)...)
	}
	return paths, nil
}

// WithoutSecrets returns the worker's environment less what no agent may get, whatever
// pass_env says: the way into Temporal, and the forge's token under any name.
func WithoutSecrets(environ []string, tokenEnv string) []string {
	token := process.Getenv(environ, tokenEnv)
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return name == tokenEnv || token != "" && value == token || strings.HasPrefix(name, "TEMPORAL_")
	})
}
