package program

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/workspace"
)

// This file says which PATH a task's programs have.

// WithPath returns a Runner whose programs have a run's PATH in place of the worker's. A run
// that has none, such as a listener's, gets r.
func (r *Runner) WithPath(path string) *Runner {
	if path == "" {
		return r
	}
	run := *r
	run.Environ, run.AgentEnviron = setenv(r.Environ, "PATH", path), setenv(r.AgentEnviron, "PATH", path)
	return &run
}

func setenv(environ []string, name, value string) []string {
	return append(lo.Reject(environ, func(entry string, _ int) bool { return strings.HasPrefix(entry, name+"=") }), name+"="+value)
}

// Activated returns env with the Python environment that a worktree's setup made, if any.
func Activated(env []string, tree *workspace.Tree) []string {
	if tree == nil {
		return env
	}
	dir := tree.Python()
	if dir == "" {
		return env
	}
	path := strings.TrimSuffix(filepath.Join(dir, "bin")+":"+process.Getenv(env, "PATH"), ":")
	return setenv(setenv(env, "PATH", path), "VIRTUAL_ENV", dir)
}

// usersEnviron is for a program that runs unconfined on a task's behalf. Its PATH has no
// directory in which an agent may have written, such as own, the task's workspace.
func (r *Runner) usersEnviron(own string) []string {
	written := lo.Map(append([]string{own, r.Worktrees}, r.Sandbox.Writable...), func(dir string, _ int) string { return realPath(dir) })
	path := slices.DeleteFunc(filepath.SplitList(process.Getenv(r.AgentEnviron, "PATH")), func(dir string) bool {
		// An agent's link on the way could be made to lead anywhere.
		for at := filepath.Clean(dir); filepath.IsAbs(at); at = filepath.Dir(at) {
			if slices.ContainsFunc(written, func(top string) bool { return top != "" && strings.HasPrefix(realPath(at)+"/", top+"/") }) {
				return true
			} else if at == "/" {
				return false
			}
		}
		return true
	})
	return setenv(r.AgentEnviron, "PATH", strings.Join(path, ":"))
}

// realPath returns "" for a path that does not exist.
func realPath(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	return lo.Ternary(filepath.IsAbs(resolved), resolved, "")
}
