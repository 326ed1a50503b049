package e2e

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/worker/config"
)

// A world is one user's machine: a home, an environment with nothing of the real
// machine's, and a trusted git project with one commit and no identity.
type world struct {
	t       testing.TB
	dir     string // for anything else that the test needs
	home    string // BATON_HOME
	project string // where commands run
	marks   string // where agents and the test leave files for each other: $MARKS
	bin     string
	env     []string
}

// newWorld returns a world with an engine of its own, which the first command
// that needs it starts. Engines are costly: prefer [sharedWorld].
func newWorld(t testing.TB) *world {
	t.Helper()
	return newWorldIn(t, "")
}

// newWorldIn is newWorld with the user's directories in userDir.
func newWorldIn(t testing.TB, userDir string) *world {
	t.Helper()
	w := makeWorld(t, userDir)
	t.Cleanup(func() {
		if r := w.baton("down"); r.code != 0 {
			t.Errorf("the engine did not stop: %s", r)
		}
		w.logOnFailure()
	})
	return w
}

// sharedWorld returns a world with a project of its own on the engine that the
// suite shares. The test must not stop or pause that engine, or change the home
// or the engine's environment, and any --id must be unique in the suite.
func sharedWorld(t testing.TB) *world {
	t.Helper()
	w := makeWorld(t, filepath.Join(suiteDir, "shared"))
	sharedEngine.Do(func() {
		w.machineSettings("worker: {max_agents: 64}")
		w.baton("up", "--detach").ok()
	})
	t.Cleanup(func() {
		for _, task := range decode[[]api.Task](w.baton("list", "--json").ok()) {
			if !task.Status.Ended() {
				w.baton("cancel", task.ID).ok()
			}
		}
		w.logOnFailure()
	})
	return w
}

var sharedEngine sync.Once

// makeWorld keeps the user's directories in userDir, or else in the world's own.
func makeWorld(t testing.TB, userDir string) *world {
	t.Helper()
	watchSources()
	dir, err := os.MkdirTemp(suiteDir, "w")
	require.NoError(t, err)
	userDir = cmp.Or(userDir, dir)
	w := &world{
		t: t, dir: dir, bin: batonBin,
		home:    filepath.Join(userDir, "baton-home"),
		project: filepath.Join(dir, "project"),
		marks:   filepath.Join(dir, "marks"),
	}
	user, tmp := filepath.Join(userDir, "user"), filepath.Join(userDir, "tmp")
	for _, dir := range []string{w.home, w.marks, user, tmp} {
		require.NoError(t, os.MkdirAll(dir, 0o700))
	}
	w.env = []string{"PATH=" + toolsDir, "HOME=" + user, "TMPDIR=" + tmp, "BATON_HOME=" + w.home, "GIT_CONFIG_NOSYSTEM=1"}
	w.setenv("BATON_SANDBOX=off") // The machine need not have one.
	w.initRepository()
	w.trust()
	return w
}

// setenv adds NAME=VALUE entries for later commands. An engine keeps the
// environment of the command that started it.
func (w *world) setenv(entries ...string) { w.env = slices.Concat(w.env, entries) }

// addPath puts dirs before the system's programs on the PATH.
func (w *world) addPath(dirs ...string) {
	path := ""
	for _, entry := range w.env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			path = value
		}
	}
	w.setenv("PATH=" + strings.Join(slices.Concat(dirs, []string{path}), string(os.PathListSeparator)))
}

// at returns the same world with another directory, which it creates, as its
// project. That one is neither trusted nor a repository until it is made so.
func (w *world) at(dir string) *world {
	w.t.Helper()
	require.NoError(w.t, os.MkdirAll(dir, 0o700))
	other := *w
	other.project = dir
	return &other
}

// with returns the same world for a subtest.
func (w *world) with(t testing.TB) *world {
	other := *w
	other.t = t
	return &other
}

func (w *world) trust() {
	w.t.Helper()
	require.NoError(w.t, config.Trust(config.Home{ConfigDir: w.home, DataDir: w.home}, w.project))
}

// write writes a file, relative to the project unless path is absolute.
func (w *world) write(path, content string) {
	w.t.Helper()
	path = w.path(path)
	require.NoError(w.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(w.t, os.WriteFile(path, []byte(content), 0o600))
}

// read reads a file, relative to the project unless path is absolute.
func (w *world) read(path string) string {
	w.t.Helper()
	data, err := os.ReadFile(w.path(path))
	require.NoError(w.t, err)
	return string(data)
}

func (w *world) path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(w.project, path)
}

// settings writes the project's settings.
func (w *world) settings(yaml string) { w.write(".baton/config.yaml", yaml+"\n") }

// machineSettings writes the home's settings, which an engine reads as it starts.
func (w *world) machineSettings(yaml string) {
	w.write(filepath.Join(w.home, "config.yaml"), yaml+"\n")
}

// prelude gives every scripted agent its vocabulary.
const prelude = `MARKS='%s'
# tool NAME [JSON] calls a tool and prints the reply.
tool() { "$BATON_BIN" tool "$@"; }
# must NAME [JSON] is a silent tool. A refusal fails the agent, with the reason.
must() { reply=$(tool "$@") || { echo "$reply" >&2; exit 1; }; }
# create TITLE ROLE [FIELDS] calls create_task and prints the ID as a JSON string.
create() {
	must create_task "{\"title\": \"$1\", \"assigned_to\": \"$2\"${3:+, $3}}"
	printf '%%s\n' "$reply" | sed -n 's/.*"task_id": *\("[^"]*"\).*/\1/p'
}
# mark NAME [LINE] appends a line to a mark.
mark() { printf '%%s\n' "${2-}" >>"$MARKS/$1"; }
# keep NAME saves stdin as a mark, which appears whole.
keep() { cat >"$MARKS/.$1.$$"; mv "$MARKS/.$1.$$" "$MARKS/$1"; }
# await NAME waits for a mark.
await() { until [ -e "$MARKS/$1" ]; do [ -d "$MARKS" ] || exit 1; sleep 0.1; done; }
# hang runs until it is stopped.
hang() { while [ -d "$MARKS" ]; do sleep 1; done; }
`

// role writes a role whose agent is a script, run by sh -eu after [prelude].
// Each of keys is a further line of YAML, such as "team: [worker]".
func (w *world) role(name, script string, keys ...string) {
	w.t.Helper()
	argv, err := json.Marshal([]string{"sh", "-euc", fmt.Sprintf(prelude, w.marks) + script})
	require.NoError(w.t, err)
	lines := append([]string{"name: " + name, "backend: command", "command: " + string(argv)}, keys...)
	w.write(".baton/roles/"+name+".yaml", strings.Join(lines, "\n")+"\n")
}

// initRepository makes the project a repository with README.md on main. Git
// ignores its .baton/, so that writing a role leaves the checkout clean.
func (w *world) initRepository() {
	w.t.Helper()
	w.write("README.md", "# Project\n")
	w.git("init", "--quiet", "--template=", "--initial-branch=main")
	w.write(".git/info/exclude", "/.baton/\n")
	w.commit("Start")
}

// git runs git in the project, and returns its output without the last newline.
func (w *world) git(args ...string) string {
	w.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = w.project, w.env, &stderr
	out, err := cmd.Output()
	require.NoError(w.t, err, "git %q: %s", args, &stderr)
	return strings.TrimSuffix(string(out), "\n")
}

// commit commits everything in the project, and returns the commit.
func (w *world) commit(message string) string {
	w.t.Helper()
	w.git("add", "--all")
	w.git("commit", "--quiet", "--message", message)
	return w.git("rev-parse", "HEAD")
}

// branchFile returns a file on a branch, without its last newline.
func (w *world) branchFile(branch, path string) string {
	w.t.Helper()
	require.NotEmpty(w.t, branch, "the task has no branch")
	return w.git("show", branch+":"+path)
}

// branchFiles lists the files on a branch, sorted.
func (w *world) branchFiles(branch string) []string {
	w.t.Helper()
	return strings.Split(w.git("ls-tree", "-r", "--name-only", branch), "\n")
}

// outsideGit returns the same world with a trusted project that is no repository.
func (w *world) outsideGit() *world {
	w.t.Helper()
	plain := w.at(filepath.Join(w.dir, "plain"))
	plain.trust()
	return plain
}

// uniqueID is an --id that no other world uses.
func (w *world) uniqueID() string { return filepath.Base(w.dir) }

// digestOf stands for a text that is too long to print when it differs.
func digestOf(text string) string {
	return fmt.Sprintf("%d bytes, %.8x", len(text), sha256.Sum256([]byte(text)))
}
