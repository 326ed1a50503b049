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

const (
	// localNote lists the local files. An entry may be a whole directory.
	localNote = "baton-local"
	// providedNote holds a [providedFile] for each other file that the setup or a check has left.
	providedNote = "baton-given"
)

// provided holds a worktree's files that are neither the branch's nor the agent's.
type provided struct {
	local pathSet
	files map[string]providedFile
	// before is when the setup ended, in a worktree that has no list of what it made.
	before int64
}

// A providedFile is a file as a program of the operator's left it.
type providedFile struct {
	Size, Modified int64
	Setup          bool
}

func (c checkout) provided() (g provided) {
	g.local = newPathSet(splitRecords(readLine(filepath.Join(c.notes, localNote))))
	var listed bool
	if g.files, listed = readNote[map[string]providedFile](filepath.Join(c.notes, providedNote)); !listed {
		done, _ := stampOf(filepath.Join(c.notes, setupDoneNote))
		g.before = done.Changed
	}
	return g
}

func (g provided) untouched(p string, st stamp) bool {
	was, given := g.files[p]
	return !st.isDir() && (given && was.Size == st.Size && was.Modified == st.Modified || st.Changed <= g.before)
}

// markProvided records that none of the files that are now on no branch is the agent's.
func (t *Tree) markProvided(ctx context.Context, setup bool) error {
	left, _, err := t.leftovers(ctx)
	if err != nil {
		return err
	}
	before, files := t.provided(), map[string]providedFile{}
	for _, l := range left {
		if !l.stamp.isDir() {
			files[l.path] = providedFile{l.stamp.Size, l.stamp.Modified, setup || l.needed || l.stamp.Changed <= before.before}
		}
	}
	return writeNote(t.note(providedNote), files)
}

func (t *Tree) local() []string { return splitRecords(readLine(t.note(localNote))) }

func (t *Tree) setLocal(paths []string) error {
	return writeLine(t.note(localNote), joinRecords(paths))
}

// untrackLocal takes the local files out of g's index.
func (t *Tree) untrackLocal(ctx context.Context, g git) error {
	local := newPathSet(t.local())
	if len(local) == 0 {
		return nil
	}
	paths, err := g.records(ctx, "ls-files", "-z")
	if paths = lo.Filter(paths, func(p string, _ int) bool { return local.covers(p) }); len(paths) == 0 {
		return err
	}
	return g.input(joinRecords(paths)).run(ctx, "update-index", "--force-remove", "-z", "--stdin")
}

// merge is [checkout.merge], but a file that is on no branch first gives way to another
// task's work at the same path. One that is the agent's is still kept.
func (t *Tree) merge(ctx context.Context, branch, commit, message string) ([]string, error) {
	if len(t.left) == 0 {
		return t.checkout.merge(ctx, branch, commit, message)
	}
	files, err := t.git().records(ctx, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", "HEAD", commit, "--")
	if err != nil {
		return nil, err
	}
	unaffected := outside(files)
	stay, displaced := lo.FilterReject(t.left, func(l leftover, _ int) bool { return unaffected(l.path, 0) })
	for _, l := range displaced {
		switch at := filepath.Join(t.top, l.path); {
		case !t.hasDir(path.Dir(l.path)) || !exists(at):
		case l.why.kept():
			err = cmp.Or(err, move(at, filepath.Join(t.aside, asideDisplaced, l.path)))
			stay = append(stay, l) // It comes back if the merge is undone.
		default:
			err = cmp.Or(err, removeAll(at))
		}
	}
	if local := t.local(); err == nil && !lo.EveryBy(local, func(p string) bool { return unaffected(p, 0) }) {
		err = t.setLocal(lo.Filter(local, unaffected))
	}
	if t.left = stay; err != nil {
		return nil, err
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

	g, done, err := t.spareIndex()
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
