package workspace

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"strings"

	"github.com/baton/baton/api"
)

// This file recognises a user's checkout after its folder has been moved.

// markFile is in a checkout's git directory, which a move takes along and a clone does not.
const markFile = "baton.id"

// A Site is where a directory is in a checkout. Outside git it is the zero value.
type Site struct {
	Repo, Top, Subdir string
	gitDir            string
}

// SiteOf returns the site of dir.
func SiteOf(ctx context.Context, dir string) Site {
	out, err := git{dir: dir}.output(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir", "--show-toplevel", "--show-prefix")
	lines := strings.Split(out, "\n")
	if err != nil || len(lines) != 4 {
		return Site{}
	}
	return Site{Repo: lines[0], gitDir: lines[1], Top: lines[2], Subdir: strings.TrimSuffix(lines[3], "/")}
}

// Mark returns a name for the site that cannot be guessed, or "" if it has none.
func (s Site) Mark() string {
	if s.gitDir == "" || !isFile(filepath.Join(s.gitDir, markFile)) {
		return ""
	}
	id := strings.TrimSpace(readLine(filepath.Join(s.gitDir, markFile)))
	if id == "" {
		return ""
	}
	return id + "/" + s.Subdir
}

// NewMark gives the site's checkout a new mark, if it can be written to.
func (s Site) NewMark() {
	if s.gitDir != "" {
		_ = writeLine(filepath.Join(s.gitDir, markFile), rand.Text()) // Without one, only its tasks' branches show where it went.
	}
}

// HasBranch reports whether the repository has a local branch.
func (h History) HasBranch(ctx context.Context, branch string) bool {
	return h.Has(ctx, "refs/heads/"+branch)
}

// WorkedIn reports whether a task worked in this very repository: not in one that it is
// a clone of, nor in one that it has fetched from.
func (h History) WorkedIn(ctx context.Context, ws api.Workspace) bool {
	return h != "" && exists(filepath.Join(string(h), "baton.flock")) && h.HasBranch(ctx, ws.Branch) && h.Has(ctx, ws.Commit)
}
