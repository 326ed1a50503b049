// Package jobtest gives the tests of a job what a worker would: a store, a git project
// and a runner of programs, all real and in a temporary directory. It has no server.
package jobtest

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

	"github.com/baton/baton/activities/internal/hosting"
	"github.com/baton/baton/activities/internal/step"
	"github.com/baton/baton/activities/internal/taskfiles"
	"github.com/baton/baton/activities/internal/taskrole"
	"github.com/baton/baton/activities/internal/transcript"
	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/backends"
	"github.com/baton/baton/internal/board"
	"github.com/baton/baton/internal/forge"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/projects"
	"github.com/baton/baton/internal/sandbox"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/roles"
)

// A Worker has the dependencies from which a test fills in its job's struct.
type Worker struct {
	// Project is a repository with README.md on main. Git ignores its .baton/.
	Project string
	// Settings are the project's, for each later snapshot.
	Settings roles.Settings
	// Client is nil until a test sets it, so a job that calls the engine fails.
	Client client.Client

	Store    *store.Store
	Logger   *slog.Logger
	Programs *program.Runner
	Projects projects.Finder
	Agents   backends.Set
	Roles    taskrole.Reader
	Hosting  *hosting.Client // has no forge, until a test sets its Config
	Files    *taskfiles.Manager
	Notes    transcript.Notes
	Waits    *step.Waits

	t *testing.T
}

// isolateGit keeps the developer's own settings from the git that a job runs.
var isolateGit = sync.OnceFunc(func() {
	lo.Must0(os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull))
	lo.Must0(os.Setenv("GIT_CONFIG_NOSYSTEM", "1"))
})

// New returns a worker that has no sandbox and trusts every project.
func New(t *testing.T) *Worker {
	t.Helper()
	isolateGit()
	top, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	dir := func(name string) string {
		require.NoError(t, os.Mkdir(filepath.Join(top, name), 0o700))
		return filepath.Join(top, name)
	}
	w := &Worker{t: t, Project: dir("project"), Settings: roles.DefaultSettings(), Logger: slog.New(slog.DiscardHandler)}
	w.Store, err = store.Open(dir("store"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.Store.Close()) })

	path, clones := os.Getenv("PATH"), dir("clones")
	w.Projects = projects.Finder{Clones: clones, Store: w.Store, Trusts: func(string) bool { return true }}
	w.Programs = program.NewRunner(program.Options{
		Worktrees: dir("worktrees"), Scratch: dir("scratch"), Environ: []string{"PATH=" + path, "HOME=" + dir("user")},
		Sandbox: sandbox.Settings{Mode: "off"}, Projects: w.Projects,
	}, w.Logger)
	w.Agents = backends.Set{Path: path}
	w.Roles = taskrole.Reader{Store: w.Store, Projects: w.Projects, Agents: w.Agents, Conceal: func(...string) {}}
	w.Hosting = &hosting.Client{
		Store: w.Store, Projects: w.Projects, Boards: w.Boards,
		Connect: func() (forge.Repos, error) { return forge.Open(w.Hosting.Config, w.Programs.Environ) },
	}
	w.Files = &taskfiles.Manager{
		Store: w.Store, Logger: w.Logger, Programs: w.Programs, Projects: w.Projects, Hosting: w.Hosting, Roles: w.Roles, Clones: clones,
	}
	w.Notes, w.Waits = transcript.Notes{Store: w.Store, Logger: w.Logger}, &step.Waits{Store: w.Store}
	w.initRepository()
	return w
}

// Boards returns a project's board, as Client has it.
func (w *Worker) Boards(project string) board.Client {
	return board.Client{Temporal: w.Client, Store: w.Store, Project: project, Apply: func(context.Context) error { return nil }}
}

// Snapshot reads the project's roles for a request.
func (w *Worker) Snapshot(_ context.Context, r api.Request) (*roles.Snapshot, error) {
	return roles.Load(r.Project, "").Snapshot(cmp.Or(r.Role, api.DefaultRole), w.Settings)
}

// Text returns a text whole.
func (w *Worker) Text(text api.Text) string {
	w.t.Helper()
	whole, err := w.Store.Text(w.t.Context(), text)
	require.NoError(w.t, err)
	return whole
}
