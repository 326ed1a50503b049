package workspace

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/samber/lo"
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
	if exists(t.note(setupBegunNote)) {
		return cmp.Or(readLine(t.note(setupBegunNote)), tip), nil
	}
	if exists(t.note(checkingNote)) {
		return tip, nil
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
	l, err := t.scan(ctx, scanOptions{g: g, head: tip, live: true})
	if err != nil {
		return "", err
	}
	// A submodule is taken at its HEAD, which git reads without running in it.
	if dirs := lo.FilterMap(l.modules, func(m module, _ int) (string, bool) { return m.path, l.index[m.path].Mode == gitlinkMode }); len(dirs) > 0 {
		if err := g.input(joinRecords(dirs)).run(ctx, "update-index", "-z", "--stdin"); err != nil {
			return "", err
		}
	}
	now, err := l.stage(ctx)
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
