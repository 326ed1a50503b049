package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Baton keeps a git directory of its own for each task, with an index, a HEAD and its
// notes. It shares the objects, refs and settings of the user's repository as a linked
// worktree's does, but is not among those: the user's `git gc` reads each of them, and
// dies on one that comes or goes meanwhile.

// tasksDir is where a repository has those directories.
const tasksDir = "baton-tasks"

// branchNote holds the name of the task's branch.
const branchNote = "baton-branch"

func subdirs(dir string) []string {
	names, _ := readNames(dir) // A repository need not have the directory.
	slices.Sort(names)
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}

// entries returns the git directories of a repository's linked worktrees.
func entries(repo string) []string { return subdirs(filepath.Join(repo, "worktrees")) }

// taskDirs returns the git directories of the tasks in a repository.
func taskDirs(repo string) []string {
	return append(subdirs(filepath.Join(repo, tasksDir)), slices.DeleteFunc(entries(repo), func(entry string) bool { return !registeredTask(entry) })...)
}

// registeredTask reports whether a linked worktree is that of a task which Baton 0.1 began.
func registeredTask(entry string) bool {
	return readLine(filepath.Join(entry, "locked")) == "in use by a Baton task"
}

// topOf returns the directory of the files that a git directory is for.
func topOf(gitDir string) string {
	link := readLine(filepath.Join(gitDir, "gitdir"))
	if !filepath.IsAbs(link) {
		link = filepath.Join(gitDir, link)
	}
	return filepath.Dir(link)
}

// taskHas reports whether a branch is that of a task with a worktree.
func taskHas(repo, branch string) bool {
	return slices.ContainsFunc(taskDirs(repo), func(gitDir string) bool {
		return readLine(filepath.Join(gitDir, branchNote)) == branch || readLine(filepath.Join(gitDir, "HEAD")) == "ref: refs/heads/"+branch
	})
}

// userHas reports whether a checkout of the user's is on a branch, or is to come back to
// it after a rebase or a bisection.
func userHas(ctx context.Context, repo, branch string) bool {
	ref := "refs/heads/" + branch
	if isDir(filepath.Join(repo, "reftable")) { // Only git can read HEAD there.
		top, _ := repository(repo).output(ctx, "for-each-ref", "--format=%(worktreepath)", ref)
		if top != "" && !slices.ContainsFunc(taskDirs(repo), func(gitDir string) bool { return topOf(gitDir) == top }) {
			return true
		}
	}
	return slices.ContainsFunc(append(slices.DeleteFunc(entries(repo), registeredTask), repo), func(gitDir string) bool {
		note := func(name string) string { return readLine(filepath.Join(gitDir, name)) }
		return note("HEAD") == "ref: "+ref || note("BISECT_START") == branch ||
			note("rebase-merge/head-name") == ref || note("rebase-apply/head-name") == ref
	})
}

const checkedOutByUser = "is checked out while its task is under way"

// WaitsForUser reports whether an error is that of a task's branch which cannot move until
// the user leaves it.
func WaitsForUser(err error) bool {
	return err != nil && strings.Contains(err.Error(), checkedOutByUser)
}

// mayMove refuses to move the task's branch under a checkout of the user's.
func (c checkout) mayMove(ctx context.Context, branch string) error {
	if userHas(ctx, c.copies[0], branch) {
		return fmt.Errorf("the branch %s %s; leave it with `git switch --detach`", branch, checkedOutByUser)
	}
	return nil
}

// moveBranch moves the task's branch from one commit to another.
func (c checkout) moveBranch(ctx context.Context, branch, from, to string) error {
	if err := c.mayMove(ctx, branch); err != nil {
		return err
	}
	return repository(c.gitDir).run(ctx, "update-ref", "--no-deref", "refs/heads/"+branch, to, from)
}

// ownGitDir is where the task's git directory belongs. Two homes may use one key.
func (t *Tree) ownGitDir() string {
	sum := sha256.Sum256([]byte(t.top))
	return filepath.Join(t.ws.Repo, tasksDir, fmt.Sprintf("%.200s-%x", filepath.Base(t.top), sum[:6]))
}

func (t *Tree) findGitDir() {
	if t.gitDir = t.ownGitDir(); !exists(t.gitDir) {
		t.gitDir = ""
		for _, entry := range entries(t.ws.Repo) {
			if topOf(entry) == t.top {
				t.gitDir = entry
			}
		}
	}
	if t.gitDir != "" {
		t.drivers, t.notes = t.note(driversNote), t.gitDir
	}
}

// usersGitDir is the git directory of the checkout that the task was started in.
func (t *Tree) usersGitDir() string {
	if entry := filepath.Join(t.ws.Repo, "worktrees", filepath.Base(t.ws.Worktree)); t.ws.Worktree != "" && isDir(entry) {
		return entry
	}
	return t.ws.Repo
}

// usersTop is the top of that checkout, or the repository itself if it has none.
func (t *Tree) usersTop(all []setting) string {
	if gitDir := t.usersGitDir(); gitDir != t.ws.Repo {
		return topOf(gitDir)
	} else if top := valueOf(all, "core.worktree"); filepath.IsAbs(top) {
		return top
	} else if top != "" {
		return filepath.Join(gitDir, top)
	}
	return strings.TrimSuffix(t.ws.Repo, "/.git")
}

// makeGitDir makes the task's git directory, with HEAD on its branch.
func (t *Tree) makeGitDir(ctx context.Context) error {
	if err := os.MkdirAll(t.ownGitDir(), 0o777); err != nil {
		return err
	}
	t.findGitDir()
	err := cmp.Or(
		writeLine(t.note("gitdir"), filepath.Join(t.top, ".git")),
		writeLine(t.note("commondir"), "../.."),
		writeLine(t.note("HEAD"), "ref: "+t.ref()),
		t.inherit())
	if err != nil || !isDir(filepath.Join(t.ws.Repo, "reftable")) {
		return err
	}
	// There the file is only a sign, and HEAD is in a table of the directory's own.
	if err := cmp.Or(writeLine(t.note("HEAD"), "ref: refs/heads/.invalid"), os.MkdirAll(t.note("reftable"), 0o777)); err != nil {
		return err
	}
	return repository(t.gitDir).run(ctx, "symbolic-ref", "HEAD", t.ref())
}

// inherit gives the git directory what belongs to one checkout of the user's, and not to all.
func (t *Tree) inherit() error {
	user := t.usersGitDir()
	err := writeLine(t.note(branchNote), t.ws.Branch)
	if from := filepath.Join(user, "config.worktree"); exists(from) {
		err = cmp.Or(err, duplicate(from, t.note("config.worktree")))
	}
	// git-crypt looks for its keys in the git directory. The link holds if the repository is moved.
	for _, gitDir := range []string{user, t.ws.Repo} {
		if keys := filepath.Join(gitDir, cryptDir); exists(keys) && !exists(t.note(cryptDir)) {
			err = cmp.Or(err, os.Symlink("../.."+strings.TrimPrefix(keys, t.ws.Repo), t.note(cryptDir)))
		}
	}
	return err
}

// unregister takes a task that Baton 0.1 began out of the user's linked worktrees.
func (t *Tree) unregister(ctx context.Context) error {
	if t.gitDir == t.ownGitDir() {
		return nil
	}
	if err := cmp.Or(t.inherit(), os.MkdirAll(filepath.Dir(t.ownGitDir()), 0o777)); err != nil {
		return err
	}
	defer t.findGitDir()
	return exclusively(ctx, t.ws.Repo, func() error { return os.Rename(t.gitDir, t.ownGitDir()) })
}
