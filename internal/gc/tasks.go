package gc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/keylock"
	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/projects"
	"github.com/baton/baton/internal/tree"
	"github.com/baton/baton/internal/wipe"
	"github.com/baton/baton/internal/workspace"
	"github.com/baton/baton/policy"
)

// This file removes the directories that a task has left: its worktree, its scratch and
// the copies of its kept files.

func (c *collector) sweepWorktrees(ctx context.Context) {
	repos := map[string]string{} // by key
	for _, key := range names(c.Worktrees) {
		repos[key] = ""
	}
	// A removal that was cut short leaves an entry in the repository and no directory.
	for _, repo := range slices.Concat(slices.Collect(maps.Keys(c.repos)), c.cloneRepos()) {
		if filepath.IsAbs(repo) {
			for _, key := range workspace.New(c.Worktrees).Keys(repo) {
				repos[key] = repo
			}
		}
	}
	manager := sync.OnceValues(c.workspaces)
	for _, key := range slices.Sorted(maps.Keys(repos)) {
		dir := filepath.Join(c.Worktrees, key)
		c.Add(Item{Kind: "worktree", Name: dir, Bytes: Measure(ctx, dir).Bytes}, c.removeWorktree(ctx, key, repos[key], manager))
	}
}

// workspaces returns a manager of the worker's worktrees, confined as the worker's own is.
func (c *collector) workspaces() (*workspace.Manager, error) {
	box, err := c.Sandbox.Open(os.Environ(), c.Scratch, func(error) {}) // The worker has warned.
	return workspace.New(c.Worktrees).Confined(box), err
}

func (c *collector) removeWorktree(ctx context.Context, key, repo string, manager func() (*workspace.Manager, error)) error {
	if _, err := os.Lstat(filepath.Join(c.Worktrees, key)); c.ids[key] == "" && repo != "" && errors.Is(err, os.ErrNotExist) {
		release, err := keylock.TryWrite(c.Scratch, key)
		if err != nil {
			return err
		}
		defer release()
		return c.remove(ctx, func() error { return workspace.New(c.Worktrees).Drop(ctx, key, repo) })
	} else if c.ids[key] == "" {
		return errors.New("its task is forgotten, or has only just begun; if it is old, take what you need and delete the directory")
	}
	return c.withEnded(ctx, key, func(s api.State) error {
		if s.Work.Repo = (projects.Tracker{Store: c.Store}).Repo(ctx, s); s.Work.Travels() {
			if err := c.stored(ctx, s); err != nil {
				return err
			}
		}
		return c.remove(ctx, func() error {
			m, err := manager()
			if err == nil {
				err = process.Sweep(ctx, filepath.Join(c.Scratch, key))
			}
			switch {
			case err != nil:
				return err
			case s.Work.Travels():
				return m.Drop(ctx, key, repo)
			}
			_, err = m.Release(ctx, key, s.Work.Workspace, fmt.Sprintf("%s\n\nTask %s, as it was stopped.", policy.Subject(s.Spec, s.Taken), s.ID), c.keeper(ctx, m, s))
			return err
		})
	})
}

// keeper returns what stores a task's files that are on no branch. Only the checkpoint of
// a turn that was cut short can still tell of new ones.
func (c *collector) keeper(ctx context.Context, m *workspace.Manager, s api.State) func(*workspace.Tree, string) error {
	if s.Role.Grant.ReadOnly {
		return nil
	}
	cut := !s.Turn.Finished && m.Intact(s.Key, s.Work.Workspace)
	return func(tree *workspace.Tree, commit string) (err error) {
		work := s.Work
		if work.Kept, err = tree.Keep(ctx, c.Store, work.Kept); err != nil {
			return err
		}
		if work.Kept.Ref != s.Work.Kept.Ref && (!cut || s.Outcome.Record != "") {
			return fmt.Errorf("it has files that are on no branch; take what you need and delete the directory, or `baton retry %s`", s.Root)
		}
		if work.Commit = commit; cut {
			err = c.Store.CloseTurn(ctx, s.Key, s.Turn.Number, work)
		}
		return err
	}
}

// stored fails unless the store has all of a travelling task's work. A branch in one
// worker's clone would not keep it.
func (c *collector) stored(ctx context.Context, s api.State) error {
	if ended, err := c.Store.Ended(ctx, s.Key); ended || err != nil {
		return err
	}
	last, err := c.Store.Checkpoint(ctx, s.Key)
	if err == nil && (!last.Closed || last.Attempt < s.Turn.Attempt || s.Outcome.Code != api.CodeTerminated) {
		return fmt.Errorf("it may have edits that are not in the store; take what you need, or `baton retry %s`", s.Root)
	}
	return err
}

// withEnded calls f if the task with that key ended long enough ago. A retry that starts
// meanwhile waits for f before it touches the task's files.
func (c *collector) withEnded(ctx context.Context, key string, f func(api.State) error) error {
	release, err := keylock.TryWrite(c.Scratch, key)
	if err != nil {
		return err
	}
	defer release()
	s, err := tree.Reader{Client: c.Client, Store: c.Store}.State(ctx, c.ids[key])
	switch {
	case err != nil:
		return err
	case s.Outcome == nil:
		return errLive
	case s.Key != key:
		return fmt.Errorf("the state of task %s does not account for it", s.ID)
	}
	if err := c.old(s.Ended, true); err != nil {
		return err
	}
	return f(s)
}

// sweepScratch removes what attempts left when their worker was killed. No attempt reads
// an earlier one's, so it is enough that none is running.
func (c *collector) sweepScratch(ctx context.Context) {
	for _, key := range names(c.Scratch) {
		c.removeLeftover(ctx, "scratch", key, filepath.Join(c.Scratch, key))
	}
}

// sweepHomes removes the homes of tasks that have no worktree for them to go with.
func (c *collector) sweepHomes(ctx context.Context) {
	m := workspace.New(c.Worktrees)
	for _, key := range lo.Without(m.WithHomes(), names(c.Worktrees)...) {
		c.removeLeftover(ctx, "task's home", key, m.Homes(key))
	}
}

// removeLeftover removes a directory that is of use only while its task runs.
func (c *collector) removeLeftover(ctx context.Context, kind, key, dir string) {
	size := Measure(ctx, dir)
	remove := func(api.State) error {
		return c.remove(ctx, func() error {
			// The directory is the only sign that processes may be left.
			if err := process.Sweep(ctx, filepath.Join(c.Scratch, key)); err != nil {
				return err
			}
			return wipe.All(dir)
		})
	}
	var err error
	if c.ids[key] != "" {
		err = c.withEnded(ctx, key, remove)
	} else if err = c.old(size.Modified, false); err == nil {
		var release func()
		if release, err = keylock.TryWrite(c.Scratch, key); err == nil {
			err = remove(api.State{})
			release()
		}
	}
	c.Add(Item{Kind: kind, Name: dir, Bytes: size.Bytes}, err)
}

// sweepUnpacked removes the user's copies of kept files whose archive nothing mentions any
// more. Each is named by the start of that archive's reference.
func (c *collector) sweepUnpacked(ctx context.Context) {
	for _, task := range names(c.Unpacked) {
		for _, name := range names(filepath.Join(c.Unpacked, task)) {
			if _, wanted := lo.FindKeyBy(c.refs, func(ref string, _ bool) bool { return strings.HasPrefix(ref, name) }); wanted {
				continue
			}
			dir := filepath.Join(c.Unpacked, task, name)
			size := Measure(ctx, dir)
			err := cmp.Or(c.unseen, c.old(size.Modified, false))
			if err == nil {
				err = c.remove(ctx, func() error {
					defer os.Remove(filepath.Dir(dir)) // if that was its last
					return wipe.All(dir)
				})
			}
			c.Add(Item{Kind: "kept files", Name: dir, Bytes: size.Bytes}, err)
		}
	}
}

// names lists the directories in dir, but for hidden ones.
func names(dir string) (found []string) {
	entries, _ := os.ReadDir(dir) // What cannot be listed is not removed.
	for _, e := range entries {
		if e.IsDir() && !strings.HasPrefix(e.Name(), ".") {
			found = append(found, e.Name())
		}
	}
	return found
}
