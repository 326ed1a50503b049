package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/samber/lo"
)

// This file makes Baton's own git directory look as if the agent had worked in it.

// take takes over what has been done in the task's private repositories since they were
// lent, or unless keep is set only notes it. held is for the [loan].
func (t *Tree) take(ctx context.Context, keep, held bool) error {
	t.unlock(".")
	was, lent := readNote[loan](t.note(loanNote))
	if !lent {
		return t.takeModules(ctx)
	}
	tip := readLine(filepath.Join(t.ws.Repo, t.ref()))
	if tip != was.Tip {
		var err error
		if tip, err = t.ensureBranch(ctx); err != nil {
			return err
		}
	}
	next := was
	next.Seen, next.Held = stance{}, held || was.Held
	p, err := t.reclaim()
	if err == nil {
		defer p.Close()
		next.Seen = p.stance(t.ws.Branch)
	}
	t.strayed = next.Seen.Head != was.Seen.Head || next.Seen.Tip != was.Seen.Tip || next.Seen.OnBranch != was.Seen.OnBranch
	if next.Seen != was.Seen {
		next.Index = stamp{}
	}
	switch moved := tip != was.Tip; {
	case !keep:
	case next.Seen.Head == "" && moved && !was.Held:
		if err := t.git().run(ctx, "update-ref", "--no-deref", "HEAD", was.Tip); err != nil {
			return err
		}
	case next.Seen.Head != "" && (next.Seen != was.Seen || moved && !was.Held):
		// If the branch has moved under the agent, the save merges the two.
		if next.Tip, err = t.follow(ctx, p, was, next.Seen, lo.Ternary(moved, "", t.ws.Branch)); err != nil {
			return err
		}
	}
	if next != was {
		if err := writeNote(t.note(loanNote), next); err != nil {
			return err
		}
	}
	return t.takeModules(ctx)
}

// reclaim opens the private repository while no program is using it.
func (c checkout) reclaim() (private, error) {
	if at := filepath.Join(c.root, c.private); isDir(at) && c.hasDir(lo.Must(filepath.Rel(c.top, at))) {
		_ = os.Chmod(at, 0o755) // If it stays locked, it counts as missing.
	}
	p, err := c.openPrivate()
	if err == nil {
		p.defuse(".")
	}
	return p, err
}

func (c checkout) takeModules(ctx context.Context) error {
	modules, err := c.modules(ctx)
	for _, m := range modules {
		if err == nil && m.filled() {
			err = m.take(ctx)
		}
	}
	return err
}

// take is [Tree.take] for a submodule, which the agent may have added or cloned itself.
func (m module) take(ctx context.Context) error {
	// Baton's git reads the HEAD of what this leads to.
	if err := m.link(); err != nil {
		return err
	}
	p, err := m.reclaim()
	if err != nil {
		return err
	}
	defer p.Close()
	was, lent := readNote[loan](m.note(loanNote))
	now := p.stance("")
	if now.Head != "" && !exists(m.note("HEAD")) {
		if err := cmp.Or(os.MkdirAll(m.gitDir, 0o777), writeNote(m.note(loanNote), loan{})); err != nil {
			return err
		}
		was, lent = loan{}, true
	}
	if lent && now.Head != "" && now != was.Seen {
		if shallow := p.ids("shallow"); len(shallow) > 0 && was.Seen.Head == "" {
			err = writeLine(m.note("shallow"), strings.Join(shallow, "\n"))
		}
		if err = cmp.Or(err, m.prepare(ctx)); err != nil {
			return err
		}
		if _, err := m.follow(ctx, p, was, now, ""); err != nil {
			return err
		}
		if err := writeNote(m.note(loanNote), loan{Seen: now}); err != nil {
			return err
		}
	}
	if !m.populated() {
		return nil
	}
	return m.takeModules(ctx)
}

// follow takes the agent's commits, and moves HEAD, the index and branch, unless that is
// empty, as the agent has. It returns the tip for the [loan].
func (c checkout) follow(ctx context.Context, p private, was loan, now stance, branch string) (tip string, err error) {
	g, tip := repository(c.gitDir), was.Tip // which sees none of the files
	commits := lo.Without(strings.Fields(now.Head+" "+now.Tip+" "+now.Merging+" "+now.Rebased), was.Tip)
	err = c.takeCommits(ctx, p, commits)
	if refused, ok := errors.AsType[refusal](err); ok {
		return tip, c.remark(fmt.Sprintf("the agent's commits are damaged or incomplete, so only its files were saved: %.300s", refused))
	} else if err != nil {
		return tip, err
	}
	if c.prefix == "" && len(commits) > 0 {
		if err := c.remarkSecrets(ctx, commits); err != nil {
			return tip, err
		}
	}
	if branch != "" && now.Tip != "" && now.Tip != tip {
		if err := c.moveBranch(ctx, branch, tip, now.Tip); err != nil {
			return tip, err
		}
		tip = now.Tip
	}
	switch {
	case branch == "" || !now.OnBranch:
		err = g.run(ctx, "update-ref", "--no-deref", "HEAD", now.Head)
	case readLine(c.note("HEAD")) != "ref: refs/heads/"+branch:
		err = g.run(ctx, "symbolic-ref", "HEAD", "refs/heads/"+branch)
	}
	if err == nil && (now.Head != was.Seen.Head || now.Merging != was.Seen.Merging || was.Held) {
		err = cmp.Or(g.run(ctx, "read-tree", "--reset", now.Head), c.setNote("MERGE_HEAD", now.Merging))
	}
	if now.Rebased != was.Seen.Rebased {
		err = cmp.Or(err, c.setNote("rebase-merge/orig-head", now.Rebased))
	}
	if now.Excludes != was.Seen.Excludes {
		err = cmp.Or(err, c.setNote(excludesNote, strings.TrimSuffix(p.excludes(), "\n")))
	}
	if err = cmp.Or(err, c.takeLarge(p)); err != nil {
		return tip, err
	}
	sparse, err := c.followIndex(ctx, p, g)
	return tip, cmp.Or(err, c.setNote(sparseFile, lo.Ternary(sparse, strings.TrimSuffix(p.text(sparseFile), "\n"), "")))
}

// setNote writes a note, or removes it if the text is empty.
func (c checkout) setNote(name, text string) error {
	if text == "" {
		return os.RemoveAll(c.note(name))
	}
	return cmp.Or(os.MkdirAll(filepath.Dir(c.note(name)), 0o777), writeLine(c.note(name), text))
}

// followIndex gives g's index the paths of the private one, and reports whether that is
// sparse. Contents come from the files, so nothing that was only staged is taken.
func (c checkout) followIndex(ctx context.Context, p private, g git) (sparse bool, err error) {
	scratch, err := c.scratch()
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(scratch)
	patterns := p.text(sparseFile) != ""
	if err := p.copyOut("index", filepath.Join(scratch, "index")); err != nil {
		return exists(c.note(sparseFile)), lo.Ternary(full(err), err, nil)
	}
	theirs, err := g.withIndex(filepath.Join(scratch, "index")).index(ctx)
	if exitCode(err) > 0 { // The files say enough without it.
		return exists(c.note(sparseFile)), nil
	}
	ours, failure := g.index(ctx)
	if err = cmp.Or(err, failure); err != nil {
		return false, err
	}
	entries := map[string]entry{}
	var absent, blobs []string
	for name := range ours {
		if !lo.HasKey(theirs, name) {
			entries[name] = entry{}
		}
	}
	for name, e := range theirs {
		o, known := ours[name]
		e.skipped = e.skipped && patterns
		switch sparse = sparse || e.skipped; {
		case known && (e.conflicted || e.entry == o.entry && e.skipped == o.skipped && !o.conflicted):
			continue
		case e.Mode == gitlinkMode, e.entry == o.entry:
			entries[name] = e.entry
		case e.skipped:
			entries[name], blobs = e.entry, append(blobs, e.ID)
		case !known, o.skipped, o.Mode == gitlinkMode:
			entries[name] = entry{e.Mode, placeholder(len(e.ID))}
		}
		if e.skipped {
			absent = append(absent, name)
		}
	}
	if err := c.takeObjects(ctx, p, blobs); err != nil {
		return exists(c.note(sparseFile)), unlessRefused(err)
	}
	if err := g.setEntries(ctx, ours, entries); err != nil || len(absent) == 0 {
		return sparse, err
	}
	return sparse, g.input(joinRecords(absent)).run(ctx, "update-index", "--skip-worktree", "-z", "--stdin")
}

// scratch makes a directory that no program can reach, on the disk of the worktree.
func (c checkout) scratch() (string, error) {
	if err := os.Mkdir(c.annex, 0o700); err != nil && !isDir(c.annex) {
		return "", err
	}
	return os.MkdirTemp(c.annex, "scratch")
}
