package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/internal/sandbox"
)

// SandboxPaths returns the worktree as a confined program of a project is to have it: its
// files, also at the checkout's path, and of the user's repository only the objects.
func (t *Tree) SandboxPaths(project string) sandbox.Paths {
	paths := t.ownPaths()
	top := strings.TrimSuffix(project, "/"+t.ws.Subdir)
	// A task that works in a clone of another repository has no copy of the project.
	if t.ws.Upstream.Project != "" || t.belongsTo(top) {
		paths.Checkout = top
	} else {
		paths.Hidden = append(paths.Hidden, top)
	}
	// The ignored files of the main checkout are as secret as those of a linked one.
	if main, ok := strings.CutSuffix(t.ws.Repo, "/.git"); ok && t.ws.Worktree != "" {
		paths.Hidden = append(paths.Hidden, main)
	}
	paths.Readable = append(paths.Readable, filepath.Join(project, ".baton"))
	return paths
}

// belongsTo reports whether a directory is the top of a checkout of the task's repository.
func (t *Tree) belongsTo(top string) bool {
	gitDir := filepath.Join(top, ".git")
	if link, ok := strings.CutPrefix(readLine(gitDir), "gitdir: "); ok {
		gitDir = lo.Ternary(filepath.IsAbs(link), link, top+"/"+link)
	}
	gitDir, _ = filepath.EvalSymlinks(gitDir)
	repo, _ := filepath.EvalSymlinks(t.ws.Repo)
	return strings.HasPrefix(gitDir+"/", repo+"/")
}

// ownPaths are those that the private repository needs.
func (t *Tree) ownPaths() sandbox.Paths {
	stores := filepath.Join(t.annex, storesDir)
	user, _ := readNote[settings](t.note(settingsNote))
	paths := sandbox.Paths{
		Workspace: t.top, Readable: namedFiles(user.User), Hidden: []string{t.ws.Repo},
		Binds: []sandbox.Bind{{From: filepath.Join(t.annex, insideDir), At: t.annex}},
	}
	for _, s := range user.User {
		if driverKey.MatchString(s.Key) {
			paths.Commands = append(paths.Commands, s.Value)
		}
	}
	_ = filepath.WalkDir(stores, func(link string, _ fs.DirEntry, _ error) error {
		if dir, _ := os.Readlink(link); dir != "" {
			at := storesInside + strings.TrimPrefix(link, stores)
			paths.Binds = append(paths.Binds, sandbox.Bind{From: dir, At: at})
			if exists(filepath.Join(dir, alternatesFile)) { // Git would complain of each path in it.
				paths.Binds = append(paths.Binds, sandbox.Bind{From: filepath.Join(t.annex, probeFile), At: filepath.Join(at, alternatesFile)})
			}
		}
		return nil
	})
	return paths
}
