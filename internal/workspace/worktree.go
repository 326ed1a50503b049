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
	"time"
)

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
	var tip string
	defer func() {
		if err != nil && t.gitDir != "" {
			_ = t.remove(ctx) // It may have filled the disk. The next try removes what stays.
		}
	}()
	err = exclusively(ctx, t.ws.Repo, func() error {
		if userHas(ctx, t.ws.Repo, t.ws.Branch) {
			return fmt.Errorf("you already have %s checked out; switch that checkout to another branch, and then `baton retry`", t.ws.Branch)
		}
		// [DeleteBranch] may have had the lock first.
		if tip, err = t.ensureBranch(ctx); err != nil {
			return err
		}
		return t.makeGitDir(ctx)
	})
	if err = cmp.Or(err, os.MkdirAll(t.top, 0o777)); err != nil {
		return err
	}
	all, err := repository(t.gitDir).settings(ctx)
	if err == nil && isTrue(valueOf(all, "core.sparsecheckout")) {
		err = t.setNote(sparseFile, readLine(filepath.Join(t.usersGitDir(), sparseFile)))
	}
	if err = cmp.Or(err, t.needDiskSpace(ctx, tip)); err != nil {
		return err
	}
	// A filter may ask git about the repository that it runs in.
	if err := t.equip(ctx, all); err != nil {
		return err
	}
	if err := t.checkOut(ctx, tip); err != nil {
		return err
	}
	if err := cmp.Or(t.lend(ctx, t.ws.Branch), writeLine(t.note(unusedNote), "")); err != nil {
		return err
	}
	return writeLine(t.note(readyNote), "")
}

// equip makes the private repository, or mends it, and confines the user's drivers.
func (t *Tree) equip(ctx context.Context, all []setting) error {
	if err := cmp.Or(t.noteSettings(all), t.setNote(lfsNote, valueOf(all, "lfs.storage")), t.makeAnnex(), t.link()); err != nil {
		return err
	}
	p, err := t.reclaim()
	if err != nil {
		return err
	}
	defer p.Close()
	if !exists(t.note(loanNote)) {
		err = p.put("HEAD", "ref: "+t.ref()+"\n")
	}
	return cmp.Or(err, t.stock(ctx, p, t.ws.Branch), t.confineDrivers(all))
}

// ensureBranch returns the branch's tip, after creating the branch if need be.
func (t *Tree) ensureBranch(ctx context.Context) (string, error) {
	g := repository(t.ws.Repo)
	// Most tasks that have no worktree have no branch yet. Git refuses this if there is one.
	if t.gitDir == "" && g.run(ctx, "update-ref", t.ref(), t.ws.Commit, "") == nil {
		return t.ws.Commit, nil
	}
	if tip, err := g.resolve(ctx, t.ref()); tip != "" || err != nil {
		return tip, err
	}
	if err := t.clearLocks(); err != nil {
		return "", err
	}
	// A person may have deleted it since the last save.
	tip := t.ws.Commit
	if was, _ := readNote[loan](t.note(loanNote)); t.gitDir != "" && History(t.ws.Repo).Contains(ctx, was.Tip, tip) {
		tip = was.Tip
	}
	return tip, g.run(ctx, "update-ref", t.ref(), tip, "")
}

// repair undoes what a kill or a careless agent did to an existing worktree,
// and keeps the work in it.
func (t *Tree) repair(ctx context.Context) error {
	if err := cmp.Or(t.unregister(ctx), t.clearLocks()); err != nil {
		return err
	}
	wiped := t.Wiped()
	all, err := repository(t.gitDir).settings(ctx)
	if wiped { // Until it is filled again, nothing else says so.
		err = cmp.Or(err, writeLine(t.note(wipedNote), ""))
	}
	if err = cmp.Or(err, t.equip(ctx, all)); err != nil {
		return err
	}
	if exists(t.note(wipedNote)) {
		if err := cmp.Or(t.refill(ctx), os.Remove(t.note(wipedNote))); err != nil {
			return err
		}
	}
	if exists(t.note(mergingNote)) {
		return t.hold(ctx, false, func() error { return t.undoMerge(ctx) })
	}
	if err := t.EndCheck(ctx); err != nil {
		return err
	}
	// Otherwise the agent finds its repository as it left it, even in the middle of a rebase.
	if was, lent := readNote[loan](t.note(loanNote)); !lent || was.Held || !isFile(filepath.Join(t.top, ".git", "index")) {
		return t.hold(ctx, true, func() error { return nil })
	}
	return nil
}

// clearLocks removes the lock files that a killed git left on the task's branch
// or in its git directory.
func (t *Tree) clearLocks() error {
	// The user's `git gc` takes that lock too, for a moment.
	const moment = 2 * time.Second
	lock := filepath.Join(t.ws.Repo, t.ref()+".lock")
	for st, gone := stampOf(lock); gone == nil; st, gone = stampOf(lock) {
		if time.Since(time.Unix(0, st.Changed)).Abs() < moment {
			time.Sleep(5 * time.Millisecond)
		} else if err := os.RemoveAll(lock); err != nil {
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

// remove deletes the worktree and its git directory, or whatever a kill left of either.
func (t *Tree) remove(ctx context.Context) error {
	if err := removeAll(beside(t.top, homesName)); err != nil {
		return err
	}
	if t.gitDir == "" {
		return errors.Join(removeAll(t.top), removeAll(t.aside), removeAll(t.annex))
	}
	if err := t.clearLocks(); err != nil {
		return err
	}
	for _, path := range []string{t.note(readyNote), t.top, t.aside, t.annex, t.note("modules")} {
		if err := removeAll(path); err != nil {
			return err
		}
	}
	return exclusively(ctx, t.ws.Repo, func() error {
		if err := os.RemoveAll(t.gitDir); err != nil {
			return err
		}
		t.gitDir = ""
		return nil
	})
}
