package workspace

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/samber/lo"
)

// checkingNote holds the commit that a check runs on. With it, no file is anybody's work.
const checkingNote = "baton-checking"

// Where a worktree's files are set aside. In each, a file has the path that it had in the worktree.
const (
	// asideHidden holds what a check must not see, while it runs.
	asideHidden = "hidden"
	// asidePrivate is the agent's private repository, while a check has a new one.
	asidePrivate = "private"
	// asideDisplaced holds the files whose place a merge has taken.
	asideDisplaced = "displaced"
	// asideOriginals holds those that cannot go back, such as one that a filter changed.
	asideOriginals = "originals"
)

// BeginCheck leaves in the worktree only what a check may go by: commit's files,
// dependencies, and what the setup made. It returns those of the agent's files that it
// has hidden and are no build's. If the agent has changed one of the setup's, or the lock files
// have changed, the tree is to be set up again. [Tree.EndCheck] must follow, or the next Open does that.
func (t *Tree) BeginCheck(ctx context.Context, commit string) (hidden []string, err error) {
	if err := t.EndCheck(ctx); err != nil {
		return nil, err
	}
	if _, err := t.Discard(ctx, commit); err != nil {
		return nil, err
	}
	defer classify(&err)
	left, scans, err := t.leftovers(ctx)
	if err != nil {
		return nil, err
	}
	given := t.provided()
	altered := func(l leftover) bool { return l.needed && !l.stamp.isDir() && !given.untouched(l.path, l.stamp) }
	hide, stay := lo.FilterReject(left, func(l leftover, _ int) bool { return l.why < asDependency || altered(l) })
	outdated, err := t.outdated(ctx)
	if err != nil {
		return nil, err
	}
	t.stripped = outdated || slices.ContainsFunc(hide, altered)
	// A directory in which nothing stays goes as one.
	staying := pathSet{t.ws.Subdir: true}
	staying.addAbove(t.ws.Subdir)
	for _, l := range stay {
		staying.addAbove(l.path)
	}
	for _, l := range scans {
		for p := range l.index {
			staying.addAbove(path.Join(l.prefix, p))
		}
	}
	for _, l := range hide {
		p := l.path
		for dir := path.Dir(p); dir != "." && !staying[dir]; dir = path.Dir(dir) {
			p = dir
		}
		if l.why.kept() || l.why == asProvided {
			hidden = append(hidden, p)
		}
		if exists(filepath.Join(t.top, p)) {
			if err := move(filepath.Join(t.top, p), filepath.Join(t.aside, asideHidden, p)); err != nil {
				return nil, err
			}
		}
	}
	if err := writeLine(t.note(checkingNote), commit); err != nil {
		return nil, err
	}
	for _, l := range scans {
		if err := l.dropOriginals(ctx); err != nil {
			return nil, err
		}
	}
	// The agent's own branches, tags and ignore rules are no part of the work.
	if err := move(filepath.Join(t.top, ".git"), filepath.Join(t.aside, asidePrivate)); err != nil {
		return nil, err
	}
	return lo.Uniq(hidden), t.lend(ctx, t.ws.Branch)
}

// dropOriginals replaces the files that a filter changed by what the branch gives for them.
func (l *scan) dropOriginals(ctx context.Context) error {
	dir := filepath.Join(l.aside, asideOriginals, l.prefix)
	if !exists(dir) {
		return nil
	}
	altered := lo.Filter(lo.Keys(l.files), func(p string, _ int) bool { return sameBytes(filepath.Join(dir, p), l.abs(p), false) })
	for _, p := range altered {
		if err := os.Remove(l.abs(p)); err != nil {
			return err
		}
	}
	return l.g.input(joinRecords(altered)).run(ctx, "checkout-index", "--index", "-z", "--stdin")
}

// EndCheck undoes what a check has changed, but for ignored files, and brings back what
// was hidden from it.
func (t *Tree) EndCheck(ctx context.Context) (err error) {
	defer classify(&err)
	t.stripped = false
	if own := filepath.Join(t.aside, asidePrivate); exists(own) {
		if err := move(own, filepath.Join(t.top, ".git")); err != nil {
			return err
		}
	}
	if commit := readLine(t.note(checkingNote)); commit != "" {
		if _, err := t.Discard(ctx, commit); err != nil {
			return err
		}
		if err := t.markProvided(ctx, false); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(t.note(checkingNote)); err != nil {
		return err
	}
	return t.bringBack(asideHidden, ".", true)
}

// bringBack moves what was set aside in dir at p into the worktree. Where something
// has taken a file's place, that gives way only if force is set.
func (t *Tree) bringBack(dir, p string, force bool) error {
	from, to := filepath.Join(t.aside, dir, p), filepath.Join(t.top, p)
	switch {
	case !exists(from):
		return nil
	case isDir(from) && isDir(to):
		names, err := readNames(from)
		for _, name := range names {
			if err := t.bringBack(dir, path.Join(p, name), force); err != nil {
				return err
			}
		}
		_ = os.Remove(from) // unless a file has stayed
		return err
	case force || !exists(to):
		return move(from, to)
	}
	return nil
}

// leftovers returns every file that is on no branch, and a scan of the checkout and of each submodule.
func (c checkout) leftovers(ctx context.Context) ([]leftover, []*scan, error) {
	l, err := c.scanAtHead(ctx, true)
	if err != nil {
		return nil, nil, err
	}
	left, scans := slices.Clone(l.left), []*scan{l}
	for _, m := range l.modules {
		if m.populated() {
			more, inner, err := m.leftovers(ctx)
			if err != nil {
				return nil, nil, err
			}
			left, scans = append(left, more...), append(scans, inner...)
		}
	}
	return left, scans, nil
}
