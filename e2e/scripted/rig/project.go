package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/workspace"
)

func (r *Rig) initRepository() {
	r.T.Helper()
	r.Git("init", "--quiet", "--template=", "--initial-branch=main")
	r.Write(".git/info/exclude", "/.baton/\n")
	r.Write("README.md", "# Project\n")
	r.Commit("Start")
}

// Write writes a file of the project.
func (r *Rig) Write(path, content string) {
	r.T.Helper()
	r.write(filepath.Join(r.Project, path), content)
}

func (r *Rig) write(path, content string) {
	r.T.Helper()
	require.NoError(r.T, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(r.T, os.WriteFile(path, []byte(content), 0o600))
}

// Role writes a role whose agent does nothing. Each of keys is a further line of YAML.
func (r *Rig) Role(name string, keys ...string) {
	r.T.Helper()
	r.Write(".baton/roles/"+name+".yaml", "backend: command\ncommand: [sh, -c, ':']\n"+strings.Join(keys, "\n")+"\n")
}

// Git runs git in the project, and returns its output without the last newline.
func (r *Rig) Git(args ...string) string {
	r.T.Helper()
	cmd := exec.CommandContext(r.T.Context(), "git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = r.Project, append([]string{"GIT_CONFIG_NOSYSTEM=1"}, r.Programs.Environ...), &stderr
	out, err := cmd.Output()
	require.NoError(r.T, err, "git %q: %s", args, &stderr)
	return strings.TrimSuffix(string(out), "\n")
}

// Commit commits everything in the project.
func (r *Rig) Commit(message string) {
	r.T.Helper()
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--message", message)
}

// Task returns a root task that is ready for its first turn, with a [Rig.Role] of its own name.
func (r *Rig) Task(name string, keys ...string) api.State {
	r.T.Helper()
	r.Role(name, keys...)
	snapshot, err := r.Snapshot(r.T.Context(), api.Request{Project: r.Project, Role: name})
	require.NoError(r.T, err)
	s := api.State{Status: api.StatusRunning, Spec: api.Spec{
		ID: name, Key: name + "-key", Root: name, Project: r.Project, Role: snapshot.Root(), Title: "The " + name + " task", Prompt: api.Inline("go"),
	}}
	s.Snapshot, err = r.Store.PutJSON(r.T.Context(), snapshot)
	require.NoError(r.T, err)
	s.Work.Workspace, _, err = workspace.Locate(r.T.Context(), r.Project, "", name, "key")
	require.NoError(r.T, err)
	s.Starts = []string{s.Work.Commit}
	return s
}

// Edit writes files in a task's worktree, as its agent would, and returns the worktree.
func (r *Rig) Edit(s api.State, files map[string]string) *workspace.Tree {
	r.T.Helper()
	tree, err := r.Programs.Workspaces.Open(r.T.Context(), s.Key, s.Work.Workspace)
	require.NoError(r.T, err)
	require.NoError(r.T, tree.BeginAttempt(max(s.Turn.Attempt, 1)))
	for path, content := range files {
		r.write(filepath.Join(tree.Dir(), path), content)
	}
	return tree
}

// Save is [Rig.Edit] by a turn that ends well. It returns the work as another task would merge it.
func (r *Rig) Save(s *api.State, files map[string]string) api.Source {
	r.T.Helper()
	commit, err := r.Edit(*s, files).Save(r.T.Context(), s.Title)
	require.NoError(r.T, err)
	s.Work.Commit, s.Turn.Finished = commit, true
	return api.Source{Branch: s.Work.Branch, Commit: commit}
}
