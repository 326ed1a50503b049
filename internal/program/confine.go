package program

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/sandbox"
	"github.com/baton/baton/internal/workspace"
)

// A Room is where a program runs, and what it may touch there.
type Room struct {
	Key      string // the task's, if there is one
	Project  string
	Tree     *workspace.Tree // nil for a program that runs in the project itself
	ReadOnly bool
	State    agent.Share
	// Unconfined is for the operator's own programs.
	Unconfined bool
}

// Start is the one way to start a task's program.
func (r *Runner) Start(ctx context.Context, spec process.Spec, at Room) (*process.Process, error) {
	if at.Key != "" {
		spec.Mark = r.ScratchOf(at.Key)
	}
	switch {
	case at.Unconfined:
	case r.Refusal != nil: // another worker has admitted the root
		return nil, r.Refusal
	case r.box != nil:
		cell, err := r.cell(ctx, at)
		if err == nil {
			spec, err = r.box.Confine(spec, cell)
		}
		if err != nil {
			return nil, err
		}
	}
	return process.Start(ctx, spec)
}

func (r *Runner) cell(ctx context.Context, at Room) (cell sandbox.Cell, err error) {
	at.Project = r.Projects.Dir(ctx, at.Project)
	if at.Tree != nil {
		if cell, err = at.Tree.Cell(ctx, at.Project); err != nil {
			return cell, err
		}
	} else {
		// Baton, git and the agent CLIs take orders from these.
		cell.Workspace = at.Project
		for _, name := range []string{".baton", ".claude", ".codex", ".gemini", ".git"} {
			cell.Reserved = append(cell.Reserved, filepath.Join(at.Project, name))
		}
		cell.GitConfigs = []string{filepath.Join(at.Project, ".git", "config")}
	}
	cell.ReadOnly, cell.Private, cell.Writable = at.ReadOnly, at.State.Private, at.State.Writable
	cell.Readable = slices.Concat(cell.Readable, at.State.Readable, []string{r.Bin})
	if at.Key != "" {
		cell.Readable = append(cell.Readable, r.ScratchOf(at.Key))
	}
	cell.Hidden = append(cell.Hidden, at.State.Hidden...)
	// Any backend's state is hidden from the others.
	for _, b := range r.Backends {
		cell.Hidden = append(cell.Hidden, b.State(r.Environ)...)
	}
	return cell, nil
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
