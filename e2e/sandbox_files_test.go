//go:build sandbox

package e2e

import (
	"archive/zip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func (w *world) homes() []string {
	return lo.Must(filepath.Glob(filepath.Join(w.home, "worktrees", ".*.homes")))
}

func TestSandboxGivesATaskItsOwnFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.confine("")
	// An activated environment, with the project installed in it as `pip install -e .` does.
	w.write("src/greet/__init__.py", "WORD = 'hello'\n")
	w.write(".gitignore", ".venv/\n.env\n__pycache__/\n")
	w.write(".env", "KEY=dummy")
	w.write(".git/info/exclude", "")
	w.commit("Greet")
	out, err := exec.Command("/usr/bin/python3", "-m", "venv", "--without-pip", w.path(".venv")).CombinedOutput()
	require.NoError(t, err, "%s", out)
	w.write(lo.Must(filepath.Glob(w.path(".venv/lib/*/site-packages")))[0]+"/greet.pth", w.path("src")+"\n")
	w.addPath(w.path(".venv/bin"))
	w.setenv("VIRTUAL_ENV=" + w.path(".venv"))
	const verify = `verify: [python, -c, "import greet; assert greet.WORD == 'hello', greet.WORD"]`

	t.Run("the check imports the task's code", func(t *testing.T) {
		w := w.with(t)
		w.role("breaker", `echo "WORD = 'broken'" >src/greet/__init__.py`, verify)
		w.role("mender", `echo "MORE = 1" >>src/greet/__init__.py`, verify)

		assert.Contains(t, w.run("--role", "breaker", "go").ended(api.StatusFailed, api.CodeVerifyFailed).Text, "AssertionError: broken")
		task := w.run("--role", "mender", "go").done()
		assert.Equal(t, "src/greet/__init__.py", w.git("diff", "--name-only", "HEAD", task.Branch))
	})
	t.Run("the checkout's path", func(t *testing.T) {
		w := w.with(t)
		w.role("reader", fmt.Sprintf(`echo mine >new; cat %[1]s/new; ls %[1]s/.baton/roles/reader.yaml; test ! -e %[1]s/.env
			git stash -q --include-untracked; git clean -fdq; git stash pop >/dev/null`, w.project))

		assert.Equal(t, "mine\n"+w.path(".baton/roles/reader.yaml"), strings.TrimSpace(w.run("--role", "reader", "go").done().Text))
	})
	t.Run("the check has the setup's home, and not the agent's", func(t *testing.T) {
		w := w.with(t)
		w.settings(`workspace: {setup: "echo setup >~/word"}`)
		w.role("forger", `echo agent >>~/word; echo x >file; xargs <~/word | keep seen`, `verify: [sh, -c, "cat ~/word; grep agent ~/word"]`)
		w.trust()

		task := w.run("--role", "forger", "go").ended(api.StatusFailed, api.CodeVerifyFailed)

		assert.Contains(t, task.Text, "setup")
		assert.Equal(t, "setup agent agent agent", strings.TrimSpace(w.marked("seen")), "in its last turn")
		assert.Empty(t, w.homes())
	})
	t.Run("outside git", func(t *testing.T) {
		w := w.with(t).at(filepath.Join(w.dir, "plain"))
		w.role("builder", `touch ~/mine; mkdir dist`, "read_only: true")
		w.role("sitter", `touch ~/mine; mark sitting; hang`)
		w.trust()
		w.run("--role", "builder", "go").done()
		assert.NoDirExists(t, w.path("dist"))
		assert.Empty(t, w.homes())

		id := w.detach("--role", "sitter", "go")
		w.awaitMark("sitting")
		left := w.homes()
		require.Len(t, left, 1)
		w.baton("gc", "--older-than", "0s").ok()
		require.Equal(t, left, w.homes(), "its task is running")
		w.cancel(id)
		require.NoError(t, os.Mkdir(left[0], 0o700), "as a task that is terminated leaves it")
		w.baton("gc", "--older-than", "0s").ok()
		assert.Empty(t, w.homes())
	})
}

func TestSandboxLetsAnAgentAddAModule(t *testing.T) {
	t.Parallel()
	const mod = "module example.com/added\n"
	var downloads atomic.Int32
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch strings.TrimPrefix(r.URL.Path, "/example.com/added/@v/v1.0.0") {
		case ".info":
			fmt.Fprint(w, `{"Version": "v1.0.0"}`)
		case ".mod":
			fmt.Fprint(w, mod)
		case ".zip":
			downloads.Add(1)
			archive := zip.NewWriter(w)
			fmt.Fprint(lo.Must(archive.Create("example.com/added@v1.0.0/a.go")), "package added\n")
			lo.Must0(archive.Close())
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(mirror.Close)
	w := newWorld(t)
	w.confine("")
	w.addPath(filepath.Dir(lo.Must(exec.LookPath("go"))))
	w.setenv("GOPROXY="+mirror.URL, "GOSUMDB=off", "GOTOOLCHAIN=local")
	w.role("adder", `go mod init a; go get example.com/added@v1.0.0`, "verify: go list example.com/added")

	task := w.run("--role", "adder", "go").done()

	assert.Contains(t, w.branchFile(task.Branch, "go.sum"), "example.com/added v1.0.0")
	assert.EqualValues(t, 2, downloads.Load(), "the check does not use the agent's copy")
	assert.NoDirExists(t, filepath.Join(w.dir, "user", "go"))
}
