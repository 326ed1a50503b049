package workspace

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// TestMain gives Baton's git no identity, and the variables of a git hook, which
// would derail any command that inherited them.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{
		"GIT_CONFIG_GLOBAL": os.DevNull, "GIT_CONFIG_NOSYSTEM": "1", "XDG_CONFIG_HOME": os.DevNull,
		"GIT_CEILING_DIRECTORIES": os.TempDir(), "LANGUAGE": "de",
		"GIT_DIR": "/nowhere", "GIT_WORK_TREE": "/nowhere", "GIT_INDEX_FILE": "/nowhere/index", "GIT_OBJECT_DIRECTORY": "/nowhere",
	} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	if job := os.Getenv(jobVariable); job != "" {
		if err := runJob(job); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// sh runs a script as a user or an agent would, and returns its trimmed output.
func sh(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", `ci() { git add -A; git commit -qm "${1:-work}"; }; `+script)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=U", "GIT_AUTHOR_EMAIL=u@example.com", "GIT_COMMITTER_NAME=U", "GIT_COMMITTER_EMAIL=u@example.com",
		"GIT_OPTIONAL_LOCKS=0", "GIT_ALLOW_PROTOCOL=file",
	}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", script, out, stderr.String())
	return strings.TrimSpace(string(out))
}

func tempDir(t testing.TB) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return dir
}

// A fixture is a user's checkout with the files a and b, and a Manager.
type fixture struct {
	*Manager
	t    testing.TB
	user string
	root api.Workspace
}

// newFixture runs setup in the checkout. The project is where setup ends up.
func newFixture(t testing.TB, setup string) *fixture {
	t.Helper()
	dir := tempDir(t)
	out := sh(t, dir, "git init -q -b main 'my repo'; cd 'my repo'; echo a >a; echo b >b; ci base\n"+setup+"\npwd")
	f := &fixture{Manager: New(filepath.Join(dir, "work trees")), t: t, user: out[strings.LastIndex(out, "\n")+1:]}
	var err error
	f.root, _, err = Locate(t.Context(), f.user, "", "x", "u")
	require.NoError(t, err)
	return f
}

func (f *fixture) sh(script string) string {
	f.t.Helper()
	return sh(f.t, f.user, script)
}

func (f *fixture) ws(key string) api.Workspace {
	ws := f.root
	ws.Branch += "." + key
	return ws
}

func (f *fixture) open(key string) *Tree {
	f.t.Helper()
	tree, err := f.Open(f.t.Context(), key, f.ws(key))
	require.NoError(f.t, err)
	return tree
}

func (f *fixture) save(tree *Tree) string {
	f.t.Helper()
	commit, err := tree.Save(f.t.Context(), "Turn")
	require.NoError(f.t, err)
	return commit
}

// keepNothing has a worktree saved before it is removed.
func keepNothing(*Tree, string) error { return nil }

func (f *fixture) release(key string) string {
	f.t.Helper()
	commit, err := f.Release(f.t.Context(), key, f.ws(key), "End", keepNothing)
	require.NoError(f.t, err)
	require.NoDirExists(f.t, filepath.Join(f.dir, key))
	return commit
}

// task runs a whole task whose agent is script, after merging sources.
func (f *fixture) task(key, script string, sources ...api.Source) api.Source {
	f.t.Helper()
	tree := f.open(key)
	require.Empty(f.t, f.merge(tree, sources...))
	sh(f.t, tree.Dir(), script)
	return api.Source{Branch: f.ws(key).Branch, Commit: f.release(key)}
}

func (f *fixture) merge(tree *Tree, sources ...api.Source) []api.Source {
	f.t.Helper()
	left, err := tree.MergeClean(f.t.Context(), sources)
	require.NoError(f.t, err)
	return left
}

func (f *fixture) begin(tree *Tree, source api.Source) []string {
	f.t.Helper()
	files, err := tree.BeginMerge(f.t.Context(), source)
	require.NoError(f.t, err)
	return files
}

// files lists a commit's files as path:line, separated by spaces.
func (f *fixture) files(commit string) string {
	f.t.Helper()
	out := f.sh("git grep --full-name -e '' " + commit + " -- :/ ':/!.gitmodules'")
	return strings.Join(strings.Fields(strings.ReplaceAll(out, commit+":", "")), " ")
}

// requireSettled checks that the tree is clean, on its branch, and in the middle of nothing.
func (f *fixture) requireSettled(tree *Tree) {
	f.t.Helper()
	require.Equal(f.t, "On branch "+tree.ws.Branch+"\nnothing to commit, working tree clean", sh(f.t, tree.Dir(), "git status"))
}

func requireCode(t *testing.T, err error, code api.Code, text string) {
	t.Helper()
	var coded *api.Error
	require.ErrorAs(t, err, &coded)
	require.Equal(t, code, coded.Code, coded.Message)
	require.Contains(t, coded.Message, text)
}

// skipIfShort leaves a test to the full suite. It is for those with submodules, since
// `git submodule` is a shell script, and for tables that make many repositories.
func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it runs git hundreds of times")
	}
}
