package gc

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/wipe"
	"github.com/baton/baton/internal/workspace"
)

// This file removes the project's merged branches, and the worker's idle clones.

func (c *collector) sweepBranches(ctx context.Context) {
	if c.Project == "" {
		return
	}
	repo, _ := workspace.Find(ctx, c.Project)
	if repo == "" {
		return
	}
	branches, err := workspace.Branches(ctx, repo)
	if err != nil {
		c.Add(Item{Kind: "branch", Name: "baton/*"}, err)
	}
	for _, b := range branches {
		// A person may well call a branch baton-something.
		if !strings.HasPrefix(b.Name, "baton/") && !lo.HasKey(c.families, rootOf(b.Name)) {
			continue
		}
		err := c.spare(b)
		if err == nil {
			err = c.remove(ctx, func() error { return workspace.DeleteBranch(ctx, repo, b) })
		}
		c.Add(Item{Kind: "branch", Name: b.Name}, err)
	}
}

// spare says why a branch has to stay, if it has. A task that goes on makes its branch
// again, at the commit that it recorded.
func (c *collector) spare(b workspace.Branch) error {
	ran, known := c.families[rootOf(b.Name)]
	switch {
	case c.needed[rootOf(b.Name)] != nil:
		return c.needed[rootOf(b.Name)]
	case b.CheckedOut:
		return errors.New("it is checked out")
	case !b.Merged && !b.Squashed:
		return errors.New("it is not merged")
	// An unknown one may be that of another home's task.
	case b.Squashed && (known || c.began.Sub(b.Moved) < c.retention):
		return errors.New("it was squashed, so nothing else has the commits that its task would go on from")
	case known && !c.tips[api.Source{Branch: b.Name, Commit: b.Tip}]:
		return errors.New("it has moved since its task ended, which would go on from there")
	}
	return c.old(lo.Latest(ran, b.Moved), known)
}

// retired starts the name of a clone that is being deleted.
const retired = ".retired-"

func (c *collector) repoOf(clone string) string {
	return filepath.Join(c.Clones, clone, lo.Ternary(strings.HasSuffix(clone, ".git"), "", ".git"))
}

func (c *collector) cloneRepos() []string {
	return lo.Map(names(c.Clones), func(name string, _ int) string { return c.repoOf(name) })
}

func (c *collector) sweepClones(ctx context.Context) {
	for _, name := range names(c.Clones) {
		dir := filepath.Join(c.Clones, name)
		size := Measure(ctx, dir)
		c.Add(Item{Kind: "clone", Name: dir, Bytes: size.Bytes}, c.removeClone(ctx, name, size))
	}
	entries, _ := filepath.Glob(filepath.Join(c.Clones, retired+"*"))
	for _, dir := range entries {
		c.Add(Item{Kind: "clone", Name: dir, Bytes: Measure(ctx, dir).Bytes}, c.remove(ctx, func() error { return wipe.All(dir) }))
	}
}

func (c *collector) removeClone(ctx context.Context, name string, size Size) error {
	// Another worker's home has the same clone under the same name.
	if lo.SomeBy(lo.Keys(c.repos), func(repo string) bool { return strings.Contains(repo+"/", "/"+name+"/") }) {
		return errors.New("a task that can still go on worked in it")
	}
	dir, repo := filepath.Join(c.Clones, name), c.repoOf(name)
	if err := cmp.Or(c.unseen, c.old(size.Modified, false)); err != nil {
		return err
	}
	if err := workspace.Expendable(ctx, repo); err != nil {
		return err
	}
	return c.remove(ctx, func() error {
		// It goes at one stroke, so a worker finds it whole or clones again.
		to := filepath.Join(c.Clones, retired+rand.Text())
		err := workspace.Retire(ctx, dir, repo, to, func() error { return c.old(Measure(ctx, dir).Modified, false) })
		if err != nil {
			return err
		}
		return wipe.All(to)
	})
}
