package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// installing gives the project a setup that installs deps.lock, and marks each of its runs.
func (w *world) installing(more string) {
	w.write(".gitignore", "node_modules\n")
	w.write("deps.lock", "one\n")
	w.write("install.sh", fmt.Sprintf("echo >>%s/installed; grep -qv broken deps.lock; mkdir -p node_modules; cp deps.lock node_modules/deps\n", w.marks))
	w.commit("Add a dependency")
	w.settings("verify: cmp deps.lock node_modules/deps\nworkspace: {setup: sh -e install.sh" + more + "}")
}

func TestSetupFollowsTheLockFiles(t *testing.T) {
	t.Parallel()
	for name, cache := range map[string]string{"cached": ", cache: [node_modules]", "not cached": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := sharedWorld(t)
			w.installing(cache)
			w.role("adder", "echo two >deps.lock")
			w.role("lead", `if [ $BATON_TURN = 1 ]; then create add adder; else keep seen <node_modules/deps; fi`, "team: [adder]", "after_fan_out: resume")
			w.role("compiler", `create add adder`, "team: [adder]")
			w.role("breaker", `if [ $BATON_TURN = 1 ]; then echo broken >deps.lock; else keep told; echo three >deps.lock; fi`)

			w.run("--role", "lead", "Go.").done()
			assert.Equal(t, []string{"two"}, w.lines("seen"))
			assert.Len(t, w.lines("installed"), map[string]int{"cached": 2, "not cached": 3}[name])
			w.run("--role", "compiler", "Go.").done()
			w.run("--role", "breaker", "Go.").done()
			assert.Contains(t, w.marked("told"), "workspace.setup (sh -e install.sh) failed")
		})
	}
}

func TestTheSetupCacheIsCountedAndCollected(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.installing(", cache: [node_modules]")
	w.role("spoiler", "cmp deps.lock node_modules/deps; echo poison >>node_modules/deps")
	runs := func() int {
		w.run("--role", "spoiler", "Go.").done()
		return len(w.lines("installed"))
	}
	size := func() int64 {
		return decode[struct {
			Disk struct {
				Bytes int64 `json:"setup_cache"`
			}
		}](w.baton("status", "--json").ok()).Disk.Bytes
	}
	require.Equal(t, []int{1, 1}, []int{runs(), runs()})
	full := size()
	w.baton("gc").ok()
	assert.Equal(t, 1, runs())
	w.baton("gc", "--older-than", "0").ok()
	assert.Less(t, size(), full)
	assert.Equal(t, 2, runs())
}

func TestARunHasThePathOfItsShell(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.baton("up", "--detach").ok()
	shellWith := func(tool string) *world {
		shell, dir := w.with(t), filepath.Join(w.dir, tool+"-bin")
		w.write(filepath.Join(dir, tool), "#!/bin/sh\necho \"$1\" >>"+w.marks+"/ran\n")
		require.NoError(t, os.Chmod(filepath.Join(dir, tool), 0o700))
		shell.addPath(dir)
		return shell
	}
	w.settings("verify: early check\nworkspace: {setup: early setup}")
	w.write(".baton/roles/child.yaml", "name: child\ncommand: [early, child]\n")
	w.role("lead", `case $(cat) in *Again*) late follow-up; early kept;; *) touch work; create it child;; esac`, "team: [child]")

	w.run("--role", "lead", "Go.").ended(api.StatusFailed, api.CodeAgentMissing)
	root := shellWith("early").run("--role", "lead", "Go.").done()
	assert.Equal(t, []string{"setup", "setup", "child", "check"}, w.lines("ran"))

	shellWith("late").baton("continue", root.ID, "Again.").ok()
	assert.Subset(t, w.lines("ran"), []string{"follow-up", "kept"})
}
