package workspace

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// A worktree's local files are those that were copied into it, and those that its
// setup made and git does not ignore. No commit holds them and no reset removes
// them. Ignore rules cannot see to that, because they are the agent's to change.

// localNote lists the local files. An entry may be a whole directory.
const localNote = "baton-local"

func (t *Tree) local() []string { return splitRecords(readLine(t.note(localNote))) }

func (t *Tree) setLocal(paths []string) error {
	return writeLine(t.note(localNote), joinRecords(paths))
}

// updateLocal applies a flag of update-index to the local files in g's index.
func (t *Tree) updateLocal(ctx context.Context, g git, flag string) error {
	local := newPathSet(t.local())
	if len(local) == 0 {
		return nil
	}
	paths, err := g.records(ctx, "ls-files", "-z")
	if paths = lo.Filter(paths, func(p string, _ int) bool { return local.covers(p) }); len(paths) == 0 {
		return err
	}
	return g.input(joinRecords(paths)).run(ctx, "update-index", flag, "-z", "--stdin")
}

func (t *Tree) untrackLocal(ctx context.Context, g git) error {
	return t.updateLocal(ctx, g, "--force-remove")
}

// hidingLocal runs f while g cannot see the local files. An entry that is only
// intended is left out of a tree, one that is assumed unchanged is never read, and
// a file with any entry is not cleaned away.
func (t *Tree) hidingLocal(ctx context.Context, g git, f func() error) error {
	if err := t.untrackLocal(ctx, g); err != nil {
		return err
	}
	present := slices.DeleteFunc(t.local(), func(p string) bool { return !t.holds(path.Dir(p)) || !exists(filepath.Join(t.top, p)) })
	if len(present) == 0 {
		return f()
	}
	err := g.input(joinRecords(present)).run(ctx, "add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
	if err == nil {
		err = t.updateLocal(ctx, g, "--assume-unchanged")
	}
	if err == nil {
		err = f()
	}
	return cmp.Or(err, t.untrackLocal(context.WithoutCancel(ctx), g))
}

// reset is [checkout.reset], but spares the local files.
func (t *Tree) reset(ctx context.Context, commit string) error {
	g := t.git()
	if err := t.untrackLocal(ctx, g); err != nil {
		return err
	}
	return t.resetWith(ctx, commit, func() error {
		return t.hidingLocal(ctx, g, func() error { return t.clean(ctx) })
	})
}

// merge is [checkout.merge], but a local file first gives way to another task's
// work at the same path.
func (t *Tree) merge(ctx context.Context, branch, commit, message string) ([]string, error) {
	if local := t.local(); len(local) > 0 {
		files, err := t.git().records(ctx, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", "HEAD", commit, "--")
		if err != nil {
			return nil, err
		}
		kept, displaced := lo.FilterReject(local, outside(files))
		for _, p := range displaced {
			if t.holds(path.Dir(p)) {
				err = cmp.Or(err, removeAll(filepath.Join(t.top, p)))
			}
		}
		if len(displaced) > 0 && err == nil {
			err = t.setLocal(kept)
		}
		if err != nil {
			return nil, err
		}
	}
	return t.checkout.merge(ctx, branch, commit, message)
}

// withoutLocal returns tip, or a copy of it if the agent has committed a local
// file since the last save. Deleting the file would leave it in the history.
func (t *Tree) withoutLocal(ctx context.Context, tip string) (string, error) {
	local := newPathSet(t.local())
	if len(local) == 0 || tip == t.ws.Commit {
		return tip, nil
	}
	commits, err := t.git().output(ctx, "rev-list", "--reverse", "--topo-order", tip,
		"--not", t.ws.Commit, "--exclude="+t.ws.Branch, "--branches=baton[/-]*", "--")
	if err != nil || commits == "" {
		return tip, err
	}
	touched, err := t.git().input(commits+"\n").records(ctx, "diff-tree", "--stdin", "-r", "-m", "--root", "-z", "--name-only", "--no-commit-id")
	if err != nil || !slices.ContainsFunc(touched, local.covers) {
		return tip, err
	}

	g, done, err := t.privateIndex()
	if err != nil {
		return "", err
	}
	defer done()
	copies := map[string]string{}
	for _, commit := range strings.Fields(commits) {
		if copies[commit], err = t.rewrite(ctx, g, commit, copies); err != nil {
			return "", err
		}
	}
	return copies[tip], nil
}

// rewrite copies a commit without the local files, onto the copies of its parents.
func (t *Tree) rewrite(ctx context.Context, g git, commit string, copies map[string]string) (string, error) {
	if err := cmp.Or(g.run(ctx, "read-tree", commit), t.untrackLocal(ctx, g)); err != nil {
		return "", err
	}
	tree, err := g.output(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	text, err := g.output(ctx, "cat-file", "commit", commit)
	if err != nil {
		return "", err
	}
	head, message, _ := strings.Cut(text, "\n\n")
	lines := []string{"tree " + tree}
	for _, line := range strings.Split(head, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "parent":
			lines = append(lines, "parent "+cmp.Or(copies[value], value))
		case "author", "committer", "encoding": // A signature would no longer hold.
			lines = append(lines, line)
		}
	}
	return g.input(strings.Join(lines, "\n")+"\n\n"+message+"\n").output(ctx, "hash-object", "-t", "commit", "-w", "--stdin")
}
