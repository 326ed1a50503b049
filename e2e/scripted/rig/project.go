package jobtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/workspace"
)

func (w *Worker) initRepository() {
	w.t.Helper()
	w.Git("init", "--quiet", "--template=", "--initial-branch=main")
	w.Write(".git/info/exclude", "/.baton/\n")
	w.Write("README.md", "# Project\n")
	w.Commit("Start")
}

// Write writes a file of the project.
func (w *Worker) Write(path, content string) {
	w.t.Helper()
	w.write(filepath.Join(w.Project, path), content)
}

func (w *Worker) write(path, content string) {
	w.t.Helper()
	require.NoError(w.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(w.t, os.WriteFile(path, []byte(content), 0o600))
}

// Role writes a role whose agent does nothing. Each of keys is a further line of YAML.
func (w *Worker) Role(name string, keys ...string) {
	w.t.Helper()
	w.Write(".baton/roles/"+name+".yaml", "backend: command\ncommand: [sh, -c, ':']\n"+strings.Join(keys, "\n")+"\n")
}

// Git runs git in the project, and returns its output without the last newline.
func (w *Worker) Git(args ...string) string {
	w.t.Helper()
	cmd := exec.CommandContext(w.t.Context(), "git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = w.Project, append([]string{"GIT_CONFIG_NOSYSTEM=1"}, w.Programs.Environ...), &stderr
	out, err := cmd.Output()
	require.NoError(w.t, err, "git %q: %s", args, &stderr)
	return strings.TrimSuffix(string(out), "\n")
}

// Commit commits everything in the project.
func (w *Worker) Commit(message string) {
	w.t.Helper()
	w.Git("add", "--all")
	w.Git("commit", "--quiet", "--message", message)
}

// Task returns a root task that is ready for its first turn, with a [Worker.Role] of its own name.
func (w *Worker) Task(name string, keys ...string) api.State {
	w.t.Helper()
	w.Role(name, keys...)
	snapshot, err := w.Snapshot(w.t.Context(), api.Request{Project: w.Project, Role: name})
	require.NoError(w.t, err)
	s := api.State{Status: api.StatusRunning, Spec: api.Spec{
		ID: name, Key: name + "-key", Root: name, Project: w.Project, Role: snapshot.Root(), Title: "The " + name + " task", Prompt: api.Inline("go"),
	}}
	s.Snapshot, err = w.Store.PutJSON(w.t.Context(), snapshot)
	require.NoError(w.t, err)
	s.Work.Workspace, _, err = workspace.Locate(w.t.Context(), w.Project, "", name, "key")
	require.NoError(w.t, err)
	s.Starts = []string{s.Work.Commit}
	return s
}

// Edit writes files in a task's worktree, as its agent would, and returns the worktree.
func (w *Worker) Edit(s api.State, files map[string]string) *workspace.Tree {
	w.t.Helper()
	tree, err := w.Programs.Workspaces.Open(w.t.Context(), s.Key, s.Work.Workspace)
	require.NoError(w.t, err)
	require.NoError(w.t, tree.BeginAttempt(max(s.Turn.Attempt, 1)))
	for path, content := range files {
		w.write(filepath.Join(tree.Dir(), path), content)
	}
	return tree
}

// Save is [Worker.Edit] by a turn that ends well. It returns the work as another task would merge it.
func (w *Worker) Save(s *api.State, files map[string]string) api.Source {
	w.t.Helper()
	commit, err := w.Edit(*s, files).Save(w.t.Context(), s.Title)
	require.NoError(w.t, err)
	s.Work.Commit, s.Turn.Finished = commit, true
	return api.Source{Branch: s.Work.Branch, Commit: commit}
}
