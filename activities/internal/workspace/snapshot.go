package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Snapshot returns a commit of the files as they are now, on top of the task's
// branch. Unlike any other method it may be called while the agent runs, and from
// another process: it uses an index of its own and moves no ref.
func (t *Tree) Snapshot(ctx context.Context, message string) (commit string, err error) {
	defer classify(&err)
	tip, err := t.git().resolve(ctx, t.ref())
	if err != nil {
		return "", err
	}
	if exists(t.note(furnishingNote)) {
		return cmp.Or(readLine(t.note(furnishingNote)), tip), nil
	}
	if tip, err = t.withoutLocal(ctx, tip); err != nil {
		return "", err
	}
	g, done, err := t.privateIndex()
	if err != nil {
		return "", err
	}
	defer done()
	if err := g.run(ctx, "read-tree", tip); err != nil {
		return "", err
	}
	err = t.hidingLocal(ctx, g, func() error {
		if err := t.disarmNested(ctx, g, len(tip)); err != nil {
			return err
		}
		return t.addAll(ctx, g)
	})
	if err != nil {
		return "", err
	}
	now, err := g.output(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	if before, err := g.output(ctx, "rev-parse", tip+"^{tree}"); err != nil || before == now {
		return tip, err
	}
	return g.commitTree(ctx, now, message, tip)
}

// privateIndex returns git with an empty index. That is outside the git directory,
// where a save may be clearing locks.
func (t *Tree) privateIndex() (g git, done func(), err error) {
	dir, err := os.MkdirTemp("", "baton-index")
	g = t.git()
	g.env = append(g.env, "GIT_INDEX_FILE="+filepath.Join(dir, "index"))
	return g, func() { _ = os.RemoveAll(dir) }, err
}

// disarmNested keeps `git add` from running git inside a nested repository, whose
// settings the agent wrote. A submodule is taken at its HEAD, and any other
// repository as ordinary files, as [checkout.flatten] does.
func (t *Tree) disarmNested(ctx context.Context, g git, idLength int) error {
	gitlinks, err := g.gitlinks(ctx)
	if err != nil {
		return err
	}
	local := newPathSet(t.local())
	gitlinks = slices.DeleteFunc(gitlinks, func(dir string) bool { return !t.holds(dir) || local.covers(dir) })
	if len(gitlinks) > 0 {
		update := g.input(joinRecords(gitlinks))
		if err := cmp.Or(update.run(ctx, "update-index", "-z", "--stdin"), update.run(ctx, "update-index", "--assume-unchanged", "-z", "--stdin")); err != nil {
			return err
		}
	}
	for done := []string(nil); ; {
		nested, err := g.records(ctx, "ls-files", "-z", "--others", "--exclude-standard")
		nested = slices.DeleteFunc(nested, func(p string) bool { return !strings.HasSuffix(p, "/") || slices.Contains(done, p) })
		if len(nested) == 0 {
			return err
		}
		var info strings.Builder
		for _, dir := range nested {
			fmt.Fprintf(&info, "100644 %s\t%s.baton-placeholder\x00", strings.Repeat("1", idLength), dir)
		}
		if err := g.input(info.String()).run(ctx, "update-index", "-z", "--index-info"); err != nil {
			return err
		}
		done = append(done, nested...)
	}
}
