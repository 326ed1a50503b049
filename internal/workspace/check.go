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

// The rooms of a worktree's attic. In each, a file has the path that it had in the worktree.
const (
	// hiddenRoom holds what a check must not see, while it runs.
	hiddenRoom = "hidden"
	// displacedRoom holds the files whose place a merge has taken.
	displacedRoom = "displaced"
	// originalsRoom holds those that cannot go back, such as one that a filter changed.
	originalsRoom = "originals"
)

// BeginCheck leaves in the worktree only what a check may go by: commit's files,
// dependencies, and what the setup made. It returns those of the agent's files that it
// has hidden and are no build's. If the agent has changed one of the setup's, the tree is
// to be furnished again. [Tree.EndCheck] must follow, or the next Open does that.
func (t *Tree) BeginCheck(ctx context.Context, commit string) (hidden []string, err error) {
	if err := t.EndCheck(ctx); err != nil {
		return nil, err
	}
	if _, err := t.Discard(ctx, commit); err != nil {
		return nil, err
	}
	defer classify(&err)
	left, looks, err := t.survey(ctx)
	if err != nil {
		return nil, err
	}
	given := t.gifts()
	altered := func(l leftover) bool { return l.needed && !l.stamp.isDir() && !given.untouched(l.path, l.stamp) }
	hide, stay := lo.FilterReject(left, func(l leftover, _ int) bool { return l.fate < fateDependency || altered(l) })
	t.stripped = slices.ContainsFunc(hide, altered)
	// A directory in which nothing stays goes as one.
	staying := pathSet{t.ws.Subdir: true}
	staying.addAbove(t.ws.Subdir)
	for _, l := range stay {
		staying.addAbove(l.path)
	}
	for _, l := range looks {
		for p := range l.index {
			staying.addAbove(path.Join(l.prefix, p))
		}
	}
	for _, l := range hide {
		p := l.path
		for dir := path.Dir(p); dir != "." && !staying[dir]; dir = path.Dir(dir) {
			p = dir
		}
		if l.fate.kept() || l.fate == fateGiven {
			hidden = append(hidden, p)
		}
		if exists(filepath.Join(t.top, p)) {
			if err := move(filepath.Join(t.top, p), filepath.Join(t.attic, hiddenRoom, p)); err != nil {
				return nil, err
			}
		}
	}
	if err := writeLine(t.note(checkingNote), commit); err != nil {
		return nil, err
	}
	for _, l := range looks {
		if err := l.dropOriginals(ctx); err != nil {
			return nil, err
		}
	}
	return lo.Uniq(hidden), nil
}

// dropOriginals replaces the files that a filter changed by what the branch gives for them.
func (l *look) dropOriginals(ctx context.Context) error {
	room := filepath.Join(l.attic, originalsRoom, l.prefix)
	if !exists(room) {
		return nil
	}
	altered := lo.Filter(lo.Keys(l.files), func(p string, _ int) bool { return sameBytes(filepath.Join(room, p), l.abs(p), false) })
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
	if commit := readLine(t.note(checkingNote)); commit != "" {
		if _, err := t.Discard(ctx, commit); err != nil {
			return err
		}
		if err := t.disown(ctx, false); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(t.note(checkingNote)); err != nil {
		return err
	}
	return t.bringBack(hiddenRoom, ".", true)
}

// bringBack moves what a room of the attic has at p into the worktree. Where something
// has taken a file's place, that gives way only if force is set.
func (t *Tree) bringBack(room, p string, force bool) error {
	from, to := filepath.Join(t.attic, room, p), filepath.Join(t.top, p)
	switch {
	case !exists(from):
		return nil
	case isDir(from) && isDir(to):
		names, err := readNames(from)
		for _, name := range names {
			if err := t.bringBack(room, path.Join(p, name), force); err != nil {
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

// survey returns every file that is on no branch, and a look at the checkout and at each submodule.
func (c checkout) survey(ctx context.Context) ([]leftover, []*look, error) {
	l, err := c.lookAround(ctx, true)
	if err != nil {
		return nil, nil, err
	}
	left, looks := slices.Clone(l.left), []*look{l}
	for _, m := range l.modules {
		if m.populated() {
			more, inner, err := m.survey(ctx)
			if err != nil {
				return nil, nil, err
			}
			left, looks = append(left, more...), append(looks, inner...)
		}
	}
	return left, looks, nil
}
