// Package rig gives a package's own tests what a worker's machine has: a store, a git project
// and a runner of programs, all real and in a temporary directory. It has no server.
package rig

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/backends"
	"github.com/baton/baton/internal/board"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/projects"
	"github.com/baton/baton/internal/sandbox"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/roles"
)

// A Rig is one such machine.
type Rig struct {
	// Project is a repository with README.md on main. Git ignores its .baton/.
	Project string
	// Settings are the project's, for each later snapshot.
	Settings roles.Settings
	// Client is nil until a test sets it, so code that calls the engine fails.
	Client client.Client

	Store    *store.Store
	Logger   *slog.Logger
	Programs *program.Runner
	Projects projects.Finder
	Agents   backends.Set
	Clones   string

	T *testing.T
}

// isolateGit keeps the developer's own settings from the git that the tested code runs.
var isolateGit = sync.OnceFunc(func() {
	lo.Must0(os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull))
	lo.Must0(os.Setenv("GIT_CONFIG_NOSYSTEM", "1"))
})

// New returns a rig that has no sandbox and trusts every project.
func New(t *testing.T) *Rig {
	t.Helper()
	isolateGit()
	top, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	dir := func(name string) string {
		require.NoError(t, os.Mkdir(filepath.Join(top, name), 0o700))
		return filepath.Join(top, name)
	}
	r := &Rig{T: t, Clones: dir("clones"), Project: dir("project"), Settings: roles.DefaultSettings(), Logger: slog.New(slog.DiscardHandler)}
	r.Store, err = store.Open(dir("store"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, r.Store.Close()) })

	path := os.Getenv("PATH")
	r.Projects = projects.Finder{Clones: r.Clones, Store: r.Store, Trusts: func(string) bool { return true }}
	r.Programs = program.NewRunner(program.Options{
		Worktrees: dir("worktrees"), Scratch: dir("scratch"), Environ: []string{"PATH=" + path, "HOME=" + dir("user")},
		Sandbox: sandbox.Settings{Mode: "off"}, Projects: r.Projects,
	}, r.Logger)
	r.Agents = backends.Set{Path: path}
	r.initRepository()
	return r
}

// Boards returns a project's board, as Client has it.
func (r *Rig) Boards(project string) board.Client {
	return board.Client{Temporal: r.Client, Store: r.Store, Project: project, Apply: func(context.Context) error { return nil }}
}

// Snapshot reads the project's roles for a request.
func (r *Rig) Snapshot(_ context.Context, req api.Request) (*roles.Snapshot, error) {
	return roles.Load(req.Project, "").Snapshot(cmp.Or(req.Role, api.DefaultRole), r.Settings)
}

// Text returns a text whole.
func (r *Rig) Text(text api.Text) string {
	r.T.Helper()
	whole, err := r.Store.Text(r.T.Context(), text)
	require.NoError(r.T, err)
	return whole
}
