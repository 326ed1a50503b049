package workspace

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/setupcache"
)

// cached is a project whose setup is a script, with node_modules as its workspace.cache.
type cached struct {
	*fixture
	script   string
	cache    setupcache.Cache
	identity string
	runs     atomic.Int32
}

const install = "mkdir node_modules; cp deps.lock node_modules/deps"

func newCached(t *testing.T, script string) *cached {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells which files a setup reads")
	}
	f := newFixture(t, "printf 'node_modules\\ndist\\n*.log\\n' >.gitignore; echo one >deps.lock; mkdir schema; echo 1 >schema/1; ci; echo 1 >.env")
	return &cached{fixture: f, script: script, cache: setupcache.Cache(tempDir(t))}
}

func (c *cached) home(tree *Tree) string { return filepath.Join(beside(tree.top, "homes"), "setup") }

func (c *cached) setUp(tree *Tree, sources ...api.Source) ([]string, error) {
	return tree.SetUp(c.t.Context(), Setup{
		Project: c.user, Copy: []string{".env"}, Sources: sources, Note: func(string) {},
		Caching: Caching{Cache: c.cache, Paths: []string{"node_modules"}, Identity: c.identity, Home: c.home(tree)},
		Run: func() error {
			c.runs.Add(1)
			cmd := exec.Command("sh", "-ec", c.script)
			cmd.Dir, cmd.Env = tree.Dir(), append(os.Environ(), "HOME="+c.home(tree))
			if out, err := cmd.CombinedOutput(); err != nil {
				return api.Errorf(api.CodeSetupFailed, "%s", out)
			}
			return nil
		},
	})
}

// ready returns a new worktree, which has needed the setup to run so many times.
func (c *cached) ready(key string, runs int, sources ...api.Source) *Tree {
	c.t.Helper()
	tree, before := c.open(key), c.runs.Load()
	warnings, err := c.setUp(tree, sources...)
	require.NoError(c.t, err)
	assert.Empty(c.t, warnings, key)
	assert.EqualValues(c.t, runs, c.runs.Load()-before, "the setup's runs for %s", key)
	return tree
}

func (c *cached) commit(script string) {
	c.root.Commit = c.sh(script + "; git add -A -- . ':!.env'; git commit -qm more; git rev-parse HEAD")
}

func TestEachWorktreeGetsItsOwnCopyWithItsOwnPaths(t *testing.T) {
	c := newCached(t, install+`; cd node_modules; echo "echo $PWD" >tool; chmod +x tool; ln -s "$PWD/deps" link; mkdir empty
		touch -t 200101010000 deps; mkdir -p "$HOME/layer" ../schema/node_modules; echo browser >"$HOME/layer/file"`)
	for i, key := range []string{"first", "second", "the-third"} {
		tree := c.ready(key, max(0, 1-i))
		modules := filepath.Join(tree.Dir(), "node_modules")
		assert.Equal(t, "one\n"+modules+"\nbrowser", sh(t, modules, "test -d empty; test -d ../schema/node_modules; test -z \"$(find deps -mtime -9)\"; cat link; ./tool; cat '"+c.home(tree)+"/layer/file'"))
		sh(t, modules, "echo poison >>link; echo poison >>'"+c.home(tree)+"/layer/file'")
		assert.Equal(t, c.root.Commit, c.save(tree))
	}
}

func TestAnEntryServesWhileWhatTheSetupGoesByIsUnchanged(t *testing.T) {
	c := newCached(t, install+"; cat schema/* >node_modules/client")
	c.ready("base", 1)
	c.commit("echo edited >a; echo new >new")
	c.ready("other-files", 0)
	for i, change := range []string{"echo two >deps.lock", "echo 2 >schema/1", "echo 3 >schema/2", "echo x >.npmrc"} {
		c.commit(change)
		c.ready(fmt.Sprint("changed", i), 1)
		tree := c.ready(fmt.Sprint("again", i), 0)
		sh(t, tree.Dir(), "cmp deps.lock node_modules/deps; cat schema/* | cmp - node_modules/client")
	}
	c.sh("echo 2 >.env")
	c.ready("copy", 1)
	c.identity = "another version of node"
	c.ready("identity", 1)
}

func TestASetupAmongAnAgentsFilesUsesTheCacheAndNeverFillsIt(t *testing.T) {
	c := newCached(t, install)
	work := c.task("agent", "echo work >work")
	c.ready("child", 1, work)
	assert.Empty(t, c.cache.Entries())
	c.ready("root", 1)
	c.ready("later-child", 0, work)
}

func TestASetupThatMakesMoreIsNotSkipped(t *testing.T) {
	for name, want := range map[string]struct {
		script string
		runs   int
	}{
		"a build":              {"test -d node_modules || mkdir node_modules; mkdir dist; cp a dist", 1},
		"an edit of a copy":    {"mkdir -p node_modules; echo more >>.env", 1},
		"unfit to find a copy": {install + "; mkdir dist", 2},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCached(t, want.script)
			const files = "find . -name .git -prune -o -print | sort; cat .env"
			first := sh(t, c.ready("first", 1).Dir(), files)
			assert.Equal(t, first, sh(t, c.ready("second", want.runs).Dir(), files))
		})
	}
}

func TestABinaryThatNamesItsWorktreeIsNotCached(t *testing.T) {
	c := newCached(t, install+`; printf '\0%s' "$PWD" >node_modules/addon`)
	warnings, err := c.setUp(c.open("first"))
	require.NoError(t, err)
	assert.Contains(t, strings.Join(warnings, ""), `"node_modules/addon" is no text`)
	assert.Empty(t, c.cache.Entries())
}

func TestTasksThatStartTogetherRunOneSetup(t *testing.T) {
	c := newCached(t, install)
	var group sync.WaitGroup
	for _, tree := range []*Tree{c.open("w"), c.open("x"), c.open("y"), c.open("z")} {
		group.Go(func() {
			_, err := c.setUp(tree)
			assert.NoError(t, err)
			assert.FileExists(t, filepath.Join(tree.Dir(), "node_modules", "deps"))
		})
	}
	group.Wait()
	assert.EqualValues(t, 1, c.runs.Load())
}

func TestWhatAKillOrAPowerFailureLeftIsNotUsed(t *testing.T) {
	c := newCached(t, install)
	c.ready("first", 1)
	for i, damage := range []string{"rm manifest.json", "chmod u+w 1; : >1", "rm -f 1", ": >files.json"} {
		sh(t, c.cache.Entries()[0].Dir, damage)
		assert.Equal(t, "one", sh(t, c.ready(fmt.Sprint("damaged", i), 1).Dir(), "cat node_modules/deps"))
		assert.Len(t, c.cache.Entries(), 1)
	}

	tree := c.open("killed")
	_, _, err := tree.beginSetup(t.Context(), Setup{})
	require.NoError(t, err)
	sh(t, tree.Dir(), "mkdir node_modules; : >node_modules/deps")
	assert.Equal(t, "one", sh(t, c.ready("killed", 0).Dir(), "cat node_modules/deps"))
}

func TestSetupRunsAgainWhenAMergeChangesItsLockFiles(t *testing.T) {
	c := newCached(t, install)
	tree := c.ready("lead", 1)
	renew := func(runs int) {
		t.Helper()
		require.NoError(t, tree.Renew(t.Context(), func() error { _, err := c.setUp(tree); return err }))
		require.EqualValues(t, runs, c.runs.Load())
	}
	sh(t, tree.Dir(), "echo mine >notes.log; echo mine >>.env")
	require.Empty(t, c.merge(tree, c.task("other", "echo x >other")))
	renew(1)
	require.Empty(t, c.merge(tree, c.task("child", "echo two >deps.lock")))
	sh(t, tree.Dir(), "echo unsaved >a")
	renew(1)
	commit := c.save(tree)
	renew(2)
	renew(2)
	assert.Equal(t, "two\nmine\n1\nmine\nunsaved", sh(t, tree.Dir(), "cat node_modules/deps notes.log .env a"))
	assert.Equal(t, commit, c.save(tree))
	assert.True(t, slices.ContainsFunc(tree.left, func(l leftover) bool { return l.path == "notes.log" && l.why.kept() }), "the agent's file is still its own")
	assert.Len(t, c.cache.Entries(), 1)
}

func TestACheckGetsTheSetupOfTheAgentsLockFiles(t *testing.T) {
	c := newCached(t, install+"; grep -qv broken deps.lock")
	tree := c.ready("task", 1)
	check := func(ctx context.Context, agent string) error {
		sh(t, tree.Dir(), agent)
		_, err := tree.BeginCheck(ctx, c.save(tree))
		require.NoError(t, err)
		_, err = c.setUp(tree)
		require.NoError(t, tree.EndCheck(ctx))
		return err
	}
	requireCode(t, check(t.Context(), "echo broken >deps.lock"), api.CodeSetupFailed, "")
	require.NoError(t, check(t.Context(), "echo one >deps.lock; : >node_modules/undeclared"))
	assert.Equal(t, "deps\none", sh(t, tree.Dir(), "ls node_modules; cat node_modules/deps"))
	require.NoError(t, check(t.Context(), "echo edited >a"))
	assert.EqualValues(t, 3, c.runs.Load())
}

func TestACheckDoesNotRunOnTheDependenciesOfOldLockFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo node_modules >.gitignore; echo one >deps.lock; ci")
	tree := f.open("task")
	var failure error
	uncached := Setup{Project: f.user, Note: func(string) {}, Run: func() error {
		sh(t, tree.Dir(), "mkdir -p node_modules; : >node_modules/deps")
		return failure
	}}
	_, err := tree.SetUp(t.Context(), uncached)
	require.NoError(t, err)
	check := func(agent string) error {
		sh(t, tree.Dir(), agent)
		_, err := tree.BeginCheck(t.Context(), f.save(tree))
		require.NoError(t, err)
		_, err = tree.SetUp(t.Context(), uncached)
		require.NoError(t, tree.EndCheck(t.Context()))
		return err
	}
	failure = api.Errorf(api.CodeSetupFailed, "the lock file is broken")
	requireCode(t, check("echo broken >deps.lock"), api.CodeSetupFailed, "")
	requireCode(t, check("echo edited >a"), api.CodeSetupFailed, "")
	failure = nil
	require.NoError(t, check("echo two >deps.lock"))
}
