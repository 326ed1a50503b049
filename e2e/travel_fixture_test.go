package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
)

// A fleet is a user's machine and workers that share only an engine, a store and the
// project's remote with it. The engine's own worker takes any step but a turn.
type fleet struct {
	*world
	hub           *world
	store, remote string
	// common are the settings of every worker.
	common string
}

// newFleet returns one with no worker for turns yet. Its machines have env, and its
// workers have settings.
func newFleet(t *testing.T, settings string, env ...string) fleet {
	t.Helper()
	f := fleet{world: makeWorld(t, ""), hub: newWorld(t)}
	f.store, f.remote = filepath.Join(f.dir, "store"), filepath.Join(f.dir, "remote.git")
	require.NoError(t, os.Mkdir(f.store, 0o700))
	f.git("clone", "--quiet", "--bare", "--template=", ".", f.remote)
	f.git("remote", "add", "origin", f.remote)
	f.git("fetch", "--quiet", "origin")
	f.machineSettings("store: file://" + f.store)
	if !strings.Contains(settings, "projects:") {
		settings = fmt.Sprintf("projects: {widgets: %s}\n%s", f.remote, settings)
	}
	f.common = fmt.Sprintf("store: file://%s\nworker: {max_agents: 1}\n%s", f.store, settings)

	f.hub.setenv(env...)
	f.hub.machineSettings(f.common)
	f.hub.role("plug", "mark plugged; hang")
	f.hub.detach("--role", "plug", "Hold the only slot")
	f.hub.awaitMark("plugged")
	f.setenv(slices.Concat(env, f.hub.exports())...)
	return f
}

// worker starts a worker with a home and a user of its own.
func (f fleet) worker(env ...string) *world {
	f.t.Helper()
	w := makeWorld(f.t, "")
	own := w.env
	w.env = slices.Concat(f.env, own[1:], env) // all but the PATH
	w.machineSettings(f.common)
	f.t.Cleanup(func() {
		w.baton("down").ok()
		w.logOnFailure()
	})
	w.engine()
	return w
}

// part returns the fleet for a subtest.
func (f fleet) part(t *testing.T) fleet {
	f.world = f.with(t)
	return f
}

func (w *world) worktreesLeft() []string {
	w.t.Helper()
	left, err := filepath.Glob(filepath.Join(w.home, "worktrees", "*"))
	require.NoError(w.t, err)
	// A hidden directory counts as the worktree that it goes with.
	return lo.UniqMap(left, func(dir string, _ int) string {
		if name, hidden := strings.CutPrefix(filepath.Base(dir), "."); hidden {
			return filepath.Join(filepath.Dir(dir), strings.TrimSuffix(name, filepath.Ext(name)))
		}
		return dir
	})
}
