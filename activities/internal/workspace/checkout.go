package workspace

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/baton/baton/activities/internal/sandbox"
)

// A checkout is a directory of files and its git directory: a task's worktree,
// or a submodule in one, at any depth.
type checkout struct {
	top, gitDir string
	// copies are the repositories that outlive the checkout and hold its objects.
	copies []string
	// spare is where to make such a repository for a submodule that has none.
	spare string
	// drivers is the task's driversNote, which need not exist.
	drivers string
	box     *sandbox.Sandbox // nil if agents are not confined
}

func (c checkout) git() git {
	if c.drivers == "" {
		return worktree(c.gitDir, c.top)
	}
	return worktree(c.gitDir, c.top).with("-c", "include.path="+c.drivers)
}

func (c checkout) note(name string) string { return filepath.Join(c.gitDir, name) }
func (c checkout) merging() bool           { return exists(c.note("MERGE_HEAD")) }

// holds reports whether dir is a directory of the checkout, with no symbolic link on the way.
func (c checkout) holds(dir string) bool {
	path := filepath.Join(c.top, dir)
	resolved, _ := filepath.EvalSymlinks(path)
	return resolved == path && isDir(path)
}

// link restores the .git file, by which an agent's own git finds the repository.
func (c checkout) link() error {
	path, want := filepath.Join(c.top, ".git"), "gitdir: "+c.gitDir
	if path == c.gitDir || isFile(path) && readLine(path) == want {
		return nil
	}
	// A file is written in place: a new one would not be read-only in a running sandbox.
	if isFile(path) && writeLine(path, want) == nil {
		return nil
	}
	if err := removeAll(path); err != nil {
		return err
	}
	return writeLine(path, want)
}

// A snapshot is the outcome of committing a checkout.
type snapshot struct {
	before   status
	commit   string
	stranded []string // directories whose files no commit can hold
}

// commit records the files on top of HEAD. It moves branch if HEAD is on it,
// and otherwise detaches HEAD. last is the commit that it returned before.
func (c checkout) commit(ctx context.Context, branch, last, message string) (s snapshot, err error) {
	modules, err := c.modules(ctx)
	if err != nil {
		return s, err
	}
	for _, m := range modules {
		stranded, err := m.save(ctx, message)
		if err != nil {
			return s, err
		}
		s.stranded = append(s.stranded, stranded...)
	}
	if s.before, err = c.flatten(ctx, modules, last); err != nil {
		return s, err
	}
	s.commit = s.before.head
	if s.before.dirty || s.commit == "" || c.merging() {
		if s.commit, err = c.commitFiles(ctx, s.before.head, message); err != nil {
			return s, err
		}
	}
	switch {
	case s.before.branch == branch && s.commit != s.before.head:
		err = c.git().run(ctx, "update-ref", "--no-deref", "refs/heads/"+branch, s.commit, s.before.head)
	case s.before.branch != branch && (s.commit != s.before.head || s.before.branch != "(detached)"):
		err = c.git().run(ctx, "update-ref", "--no-deref", "HEAD", s.commit)
	}
	if err != nil {
		return s, err
	}
	// The commits that a half-done rebase has yet to replay are not in the files.
	rebased := cmp.Or(readLine(c.note("rebase-merge/orig-head")), readLine(c.note("rebase-apply/orig-head")))
	if err = c.quit(ctx); err == nil && rebased != "" {
		s.commit, err = c.absorb(ctx, rebased)
	}
	return s, err
}

// commitFiles returns a commit of the files, or head if it would add nothing.
// It uses plumbing, which no hook, template or setting gets a say in.
func (c checkout) commitFiles(ctx context.Context, head, message string) (string, error) {
	g := c.git()
	if err := c.addAll(ctx, g, "--sparse"); err != nil {
		return "", err
	}
	tree, err := g.output(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	parents := strings.Fields(head + " " + readLine(c.note("MERGE_HEAD")))
	if head != "" && len(parents) == 1 {
		if old, err := g.resolve(ctx, head+"^{tree}"); old == tree || err != nil {
			return head, err
		}
	}
	return g.commitTree(ctx, tree, message, parents...)
}

// quit forgets any operation in progress, and leaves HEAD and the files alone.
func (c checkout) quit(ctx context.Context) error {
	for _, op := range []struct{ sign, command string }{
		{"MERGE_HEAD", "merge"},
		{"rebase-merge", "rebase"},
		{"rebase-apply/applying", "am"},
		{"rebase-apply", "rebase"},
		{"sequencer", "cherry-pick"},
		{"CHERRY_PICK_HEAD", "cherry-pick"},
		{"REVERT_HEAD", "revert"},
		{"reftable", "cherry-pick"}, // that ref store has no files for the last two
	} {
		if exists(c.note(op.sign)) {
			if err := c.git().run(ctx, op.command, "--quit"); err != nil {
				return err
			}
		}
	}
	return nil
}

// reset moves HEAD to commit and makes the files match, in submodules too.
func (c checkout) reset(ctx context.Context, commit string) error {
	return c.resetWith(ctx, commit, func() error { return c.clean(ctx) })
}

// resetWith leaves the untracked files to clean.
func (c checkout) resetWith(ctx context.Context, commit string, clean func() error) error {
	if err := c.quit(ctx); err != nil {
		return err
	}
	if err := c.git().run(ctx, "reset", "--quiet", "--hard", commit, "--"); err != nil {
		return err
	}
	if err := clean(); err != nil {
		return err
	}
	return c.resetModules(ctx)
}

func (c checkout) clean(ctx context.Context) error {
	// Removing an untracked .gitignore uncovers more to remove.
	for last := ""; ; {
		removed, err := c.git().output(ctx, "clean", "-ffd")
		if err != nil || removed == "" || removed == last {
			return err
		}
		last = removed
	}
}
