package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// entries returns the git directories of a repository's linked worktrees.
func entries(repo string) []string {
	list, _ := os.ReadDir(filepath.Join(repo, "worktrees"))
	dirs := make([]string, len(list))
	for i, e := range list {
		dirs[i] = filepath.Join(repo, "worktrees", e.Name())
	}
	return dirs
}

// linkOf returns the path of the .git file of an entry's worktree.
func linkOf(entry string) string {
	link := readLine(filepath.Join(entry, "gitdir"))
	if !filepath.IsAbs(link) {
		return filepath.Join(entry, link)
	}
	return link
}

// findEntry returns the git directory of the worktree at top, or "". It asks
// the repository, because the worktree's .git file is an agent's to break.
func findEntry(repo, top string) string {
	for _, entry := range entries(repo) {
		if linkOf(entry) == filepath.Join(top, ".git") {
			return entry
		}
	}
	return ""
}

func (t *Tree) findGitDir() {
	if t.gitDir = findEntry(t.ws.Repo, t.top); t.gitDir != "" {
		t.drivers, t.notes = t.note(driversNote), t.gitDir
	}
}

func (t *Tree) ready() bool { return t.gitDir != "" && exists(t.note(readyNote)) && isDir(t.top) }

// Wiped reports whether the worktree has been deleted, even if something has since been
// written where it was. Its files are then no edit of the branch's.
func (t *Tree) Wiped() bool {
	if t.unlock("."); exists(filepath.Join(t.top, ".git")) {
		return false
	}
	cache, _ := readNote[statCache](t.note(statCacheNote))
	for p, r := range cache.Files {
		if st, err := stampOf(filepath.Join(t.top, p)); err == nil && st.Inode == r.Stamp.Inode {
			return false
		}
	}
	return len(cache.Files) > 0 || !hasFiles(t.top)
}

// refill gives a wiped worktree the files that it lacks.
func (t *Tree) refill(ctx context.Context) error {
	if err := cmp.Or(writeLine(t.note(unusedNote), ""), os.RemoveAll(t.note(attemptNote)), os.RemoveAll(t.note(keptNote))); err != nil {
		return err
	}
	missing, err := t.git().records(ctx, "ls-files", "-z", "--deleted")
	if err != nil {
		return err
	}
	if err := t.git().input(joinRecords(missing)).run(ctx, "checkout-index", "--force", "--index", "-z", "--stdin"); err != nil {
		return err
	}
	return t.resetModules(ctx)
}

// create makes the worktree afresh, in place of any remains of one.
func (t *Tree) create(ctx context.Context) (err error) {
	if err := t.remove(ctx); err != nil {
		return err
	}
	tip, err := t.ensureBranch(ctx)
	if err != nil {
		return err
	}
	if err := t.needDiskSpace(ctx, tip); err != nil {
		return err
	}
	defer func() {
		if err != nil && t.gitDir != "" {
			_ = t.remove(ctx) // It may have filled the disk. The next try removes what stays.
		}
	}()
	add := func() error {
		return repository(t.ws.Repo).run(ctx,
			"worktree", "add", "--quiet", "--no-checkout", "--lock", "--reason", lockReason, "--", t.top, t.ws.Branch)
	}
	err = exclusively(ctx, t.ws.Repo, func() error {
		if add() == nil {
			return nil
		}
		// [DeleteBranch] may have had the lock first.
		if _, err := t.ensureBranch(ctx); err != nil {
			return err
		}
		return add()
	})
	if err != nil {
		return fmt.Errorf("%w; if you have %s checked out, switch that checkout to another branch, and then `baton retry`", err, t.ws.Branch)
	}
	t.findGitDir()
	if err := t.confineDrivers(ctx); err != nil {
		return err
	}
	if err := t.git().run(ctx, "reset", "--quiet", "--hard"); err != nil {
		return err
	}
	if err := t.resetModules(ctx); err != nil {
		return err
	}
	if err := cmp.Or(t.fillStatCache(ctx, tip), writeLine(t.note(unusedNote), "")); err != nil {
		return err
	}
	return writeLine(t.note(readyNote), "")
}

// ensureBranch returns the branch's tip, after creating the branch if need be.
func (t *Tree) ensureBranch(ctx context.Context) (string, error) {
	g := repository(t.ws.Repo)
	if tip, err := g.resolve(ctx, t.ref()); tip != "" || err != nil {
		return tip, err
	}
	if err := t.clearLocks(); err != nil {
		return "", err
	}
	return t.ws.Commit, g.run(ctx, "update-ref", t.ref(), t.ws.Commit, "")
}

// repair undoes what a kill or a careless agent did to an existing worktree,
// and keeps the work in it.
func (t *Tree) repair(ctx context.Context) error {
	if err := t.clearLocks(); err != nil {
		return err
	}
	wiped := t.Wiped()
	if err := t.confineDrivers(ctx); err != nil {
		return err
	}
	if wiped {
		if err := t.refill(ctx); err != nil {
			return err
		}
	}
	if err := t.link(); err != nil {
		return err
	}
	if exists(t.note(mergingNote)) {
		return t.undoMerge(ctx)
	}
	return t.EndCheck(ctx)
}

// clearLocks removes the lock files that a killed git left on the task's branch
// or in its worktree.
func (t *Tree) clearLocks() error {
	if lock := filepath.Join(t.ws.Repo, t.ref()+".lock"); exists(lock) {
		if err := os.RemoveAll(lock); err != nil {
			return err
		}
	}
	if t.gitDir == "" {
		return nil
	}
	return filepath.WalkDir(t.gitDir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && strings.HasSuffix(path, ".lock") {
			return os.Remove(path)
		}
		return err
	})
}

// remove deletes the worktree and its entry, and no other. Unlike git's own
// command it copes with submodules and with whatever a kill left of either.
func (t *Tree) remove(ctx context.Context) error {
	if err := removeAll(homesOf(t.top)); err != nil {
		return err
	}
	if t.gitDir == "" {
		return errors.Join(removeAll(t.top), removeAll(t.aside))
	}
	if err := t.clearLocks(); err != nil {
		return err
	}
	for _, path := range []string{t.note(readyNote), t.top, t.aside, t.note("modules")} {
		if err := removeAll(path); err != nil {
			return err
		}
	}
	return exclusively(ctx, t.ws.Repo, func() error {
		// Without the first two, git ignores what is left and prunes it in time.
		for _, path := range []string{t.note("locked"), t.note("gitdir"), t.gitDir} {
			if err := os.RemoveAll(path); err != nil {
				return err
			}
		}
		t.gitDir = ""
		return nil
	})
}
