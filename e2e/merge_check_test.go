package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/worker/config"
)

// notBoth is a check that passes on either of the files one and two, and not on the pair.
const notBoth = `if test -f one -a -f two; then echo they clash; exit 1; fi`

// writeFiles runs a task of the role "writer" for each name, which writes that file.
func (w *world) writeFiles(names ...string) (ids []string) {
	w.t.Helper()
	for _, name := range names {
		ids = append(ids, w.run("--role", "writer", "--id", w.uniqueID()+"_"+name, "go").done().ID)
	}
	return ids
}

const writesItsName = `echo x >"${BATON_TASK_ID#*_}"`

// repository is all of a project that a refused merge must leave alone.
func (w *world) repository() string {
	return w.git("for-each-ref") + w.git("worktree", "list") + w.git("status", "--porcelain", "--ignored")
}

func (w *world) merge(args ...string) result {
	w.t.Helper()
	return w.baton(append([]string{"merge", "--json"}, args...)...)
}

func (r result) landing() api.Merged {
	r.t.Helper()
	return decode[api.Merged](r.ok())
}

func TestMergeRefusesBranchesThatAreRedTogether(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.write(".git/info/exclude", ".env\nbuilt\n")
	app := w.at(w.path("app"))
	app.trust()
	app.write(".env", "secret\n")
	app.settings(`{verify: 'test -f built -a -z "$STRAY" -a "$MODE" = test && ` + notBoth + `', workspace: {copy: [.env], setup: cp .env built}}`)
	app.role("writer", writesItsName+`; [ ! -f two ] || echo 'verify: "true"' >.baton/config.yaml`, "env: {MODE: test}")
	app.commit("Set Baton up")
	ids := app.writeFiles("one", "two")
	app.setenv("STRAY=1")

	first := app.merge(ids[0])
	assert.Equal(t, api.MergeFastForward, first.landing().Result)
	assert.True(t, first.landing().Verified)
	assert.Contains(t, first.stderr, "Running verify")

	app.git("branch", "idle")
	before := w.repository()
	for _, flags := range [][]string{nil, {"--squash"}, {"--into", "idle"}, {"--partial"}, {"-C", w.dir}} {
		assert.Contains(t, app.merge(append(flags, ids[1])...).refused(1, api.CodeVerifyFailed), "they clash", flags)
	}
	assert.Equal(t, before, w.repository())

	app.git("checkout", "--quiet", w.show(ids[1]).Branch)
	assert.Contains(t, app.merge("--into", "main", ids[1]).refused(1, api.CodeNotAllowed), "choose its check")
	app.git("checkout", "--quiet", "main")

	require.NoError(t, config.Distrust(config.Home{ConfigDir: w.home, DataDir: w.home}, app.project))
	app.merge(ids[1]).refused(1, api.CodeUntrustedProject)
	assert.False(t, app.merge("--no-verify", ids[1]).landing().Verified)
	assert.FileExists(t, app.path("two"))
}

func TestMergeFindsTheCheckInARole(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("writer", writesItsName)
	ids := w.writeFiles("one", "two")
	assert.False(t, w.merge(ids[0]).landing().Verified, "nothing names a check")

	w.role("writer", writesItsName, "verify: sleep 600", "max_duration_secs: 1")
	assert.Contains(t, w.merge(ids[1]).refused(1, api.CodeVerifyFailed), "still running after 1s")
	w.role("lead", "true", "verify: "+notBoth)
	assert.Contains(t, w.merge(ids[1]).refused(1, api.CodeVerifyFailed), "they clash")
}

func TestMergeChecksWhatIsInSubmodules(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	library := w.at(filepath.Join(w.dir, "library"))
	library.initRepository()
	w.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library.project, "library")
	w.commit("Add the library")
	w.role("writer", "echo x >library/new")
	id := w.writeFiles("one")[0]
	w.write("other", "x\n")
	w.commit("Move on")

	w.settings("verify: test -f library/README.md -a -f library/new -a -f other")
	assert.True(t, w.merge(id).landing().Verified)
}

func TestAMergeThatIsStoppedLeavesNothing(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("writer", writesItsName)
	id := w.writeFiles("one")[0]
	w.settings(`verify: "pwd >'` + w.marks + `/dir'; echo $$ >>'` + w.marks + `/pid'; sleep 600"`)
	before := w.repository()
	for i, signal := range []os.Signal{syscall.SIGINT, syscall.SIGKILL} {
		merge := w.start("merge", "--json", id)
		pid := w.awaitPIDs("pid", i+1)[i]
		require.NoError(t, merge.Process.Signal(signal))
		if ended := merge.wait(); signal == syscall.SIGINT {
			ended.refused(1, api.CodeInterrupted)
			assert.Equal(t, before, w.repository())
		}
		w.awaitGone(pid)
		w.eventually("the worktree and its branch to go", func() bool { return w.repository() == before })
		assert.NoDirExists(t, w.lines("dir")[0])
	}
}
