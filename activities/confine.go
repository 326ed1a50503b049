package activities

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/sandbox"
	"github.com/baton/baton/internal/workspace"
	"github.com/baton/baton/roles"
)

// Sandbox says how a worker confines what it runs for a task.
type Sandbox struct {
	Mode string // auto, required or off
	// Writable and Hidden hold full paths. Baton's own places belong in Hidden.
	Writable, Hidden []string
}

// Try reports why a worker with this environment and scratch directory would have no sandbox.
func (s Sandbox) Try(environ []string, scratch string) error {
	_, err := sandbox.Settings(s).Try(environ, scratch)
	return err
}

// confinement is a worker's sandbox, or the lack of one.
type confinement struct {
	box     *sandbox.Sandbox // nil if there is none
	warning string           // for each root, if one was wanted
	refusal error            // if one was required
}

func newConfinement(o Options) (c confinement) {
	c.box, c.refusal = sandbox.Settings(o.Sandbox).Open(o.Environ, o.Scratch, func(why error) {
		c.warning = fmt.Sprintf("agents run without a sandbox, and can do whatever your account can: %v, "+
			"and restart the worker (`baton down`); or set `sandbox: off`", why)
		o.Logger.Warn("there is no sandbox", "error", why)
	})
	return c
}

// admit makes the reading of a project, with which every root starts, refuse or warn.
func (c confinement) admit(o *Options) {
	read := o.Snapshot
	o.Snapshot = func(ctx context.Context, r api.Request) (*roles.Snapshot, error) {
		if c.refusal != nil {
			return nil, c.refusal
		}
		snapshot, err := read(ctx, r)
		if err == nil && c.warning != "" {
			snapshot.Warnings = append(snapshot.Warnings, c.warning)
		}
		return snapshot, err
	}
}

// A room is where a program runs, and what it may touch there.
type room struct {
	key      string // the task's, if there is one
	project  string
	tree     *workspace.Tree // nil for a program that runs in the project itself
	readOnly bool
	state    agent.Share
	// unconfined is for the operator's own programs.
	unconfined bool
}

// start is the one way to start a task's program.
func (a *Activities) start(ctx context.Context, spec process.Spec, at room) (*process.Process, error) {
	if at.key != "" {
		spec.Mark = a.scratch(at.key)
	}
	switch c := a.confinement; {
	case at.unconfined:
	case c.refusal != nil: // another worker has admitted the root
		return nil, c.refusal
	case c.box != nil:
		cell, err := a.cell(ctx, at)
		if err == nil {
			spec, err = c.box.Confine(spec, cell)
		}
		if err != nil {
			return nil, err
		}
	}
	return process.Start(ctx, spec)
}

func (a *Activities) cell(ctx context.Context, at room) (cell sandbox.Cell, err error) {
	at.project = a.opts.Projects.dir(ctx, at.project)
	if at.tree != nil {
		if cell, err = at.tree.Cell(ctx, at.project); err != nil {
			return cell, err
		}
	} else {
		// Baton, git and the agent CLIs take orders from these.
		cell.Workspace = at.project
		for _, name := range []string{".baton", ".claude", ".codex", ".gemini", ".git"} {
			cell.Reserved = append(cell.Reserved, filepath.Join(at.project, name))
		}
		cell.GitConfigs = []string{filepath.Join(at.project, ".git", "config")}
	}
	cell.ReadOnly, cell.Private, cell.Writable = at.readOnly, at.state.Private, at.state.Writable
	cell.Readable = slices.Concat(cell.Readable, at.state.Readable, []string{a.opts.Bin})
	if at.key != "" {
		cell.Readable = append(cell.Readable, a.scratch(at.key))
	}
	cell.Hidden = append(cell.Hidden, at.state.Hidden...)
	// Any backend's state is hidden from the others.
	for _, b := range a.backends {
		cell.Hidden = append(cell.Hidden, b.State(a.opts.Environ)...)
	}
	return cell, nil
}

// sandboxPrompt spares an agent the calls that it would spend on finding this out.
const sandboxPrompt = `

## Sandbox

You run in a sandbox. Outside your working directory and $TMPDIR, which is emptied after each turn, files are read-only, and credentials are hidden. Git can read (status, diff, log, show) but not write: add, commit, stash, checkout and merge fail. Change files by editing them, also to resolve a conflict. To undo an edit, use ` + "`git show HEAD:FILE >FILE`" + `. Do not try to get round the sandbox; if it keeps you from the task, say what you needed.
`

// withoutSecrets returns the worker's environment less what no agent may get, whatever
// pass_env says: the way into Temporal, and the forge's token under any name.
func withoutSecrets(environ []string, tokenEnv string) []string {
	token := process.Getenv(environ, tokenEnv)
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return name == tokenEnv || token != "" && value == token || strings.HasPrefix(name, "TEMPORAL_")
	})
}
