package workspace

import (
	"context"
	"os"
	"path/filepath"
)

// Snapshot returns a commit of the files as they are now, on top of the task's
// branch. Unlike any other method it may be called while the agent runs: it uses
// an index of its own and moves no ref.
func (t *Tree) Snapshot(ctx context.Context, message string) (commit string, err error) {
	defer classify(&err)
	dir, err := os.MkdirTemp(t.gitDir, "snapshot")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	g := t.git()
	g.env = []string{"GIT_INDEX_FILE=" + filepath.Join(dir, "index")}

	tip, err := g.resolve(ctx, t.ref())
	if err != nil {
		return "", err
	}
	if err := g.run(ctx, "read-tree", tip); err != nil {
		return "", err
	}
	if err := g.run(ctx, "add", "--all"); err != nil {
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
