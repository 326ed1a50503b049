package starter

import (
	"context"
	"os"

	"github.com/baton/baton/activities"
	"github.com/baton/baton/activities/store"
	"github.com/baton/baton/api"
)

// DiffOptions configure [Client.Diff].
type DiffOptions struct {
	// Base is a revision. With one, the diff starts where the task's branch left
	// it, and not where the task began.
	Base string
	// Binary puts the contents of binary files in the patch, as git apply needs.
	Binary bool
	// NoPatch asks for the list of files only.
	NoPatch bool
	// Dir is a checkout that stands in for a project that is not on this machine.
	Dir string
}

// MergeOptions configure [Client.Merge].
type MergeOptions struct {
	// Dir is in a checkout of the task's repository. The default is the task's project.
	Dir string
	// Into is a local branch. The default is the one that Dir has checked out.
	Into string
	// Squash makes one ordinary commit of the task's work.
	Squash bool
	// Message replaces the default one, if a commit is made.
	Message string
	// Partial accepts a task that has ended in another way than done.
	Partial bool
}

// Diff returns what a task has changed since it started. If its worktree is in
// the client's home, that includes the edits that it has not committed yet.
func (c *Client) Diff(ctx context.Context, id string, o DiffOptions) (api.Diff, error) {
	s, err := c.branched(ctx, id, o.Dir)
	if err != nil {
		return api.Diff{}, err
	}
	return activities.Diff(ctx, c.store, c.home.Worktrees(), s, activities.DiffOptions(o))
}

// Merge merges a task's branch into one of the user's, and updates the checkout
// that has that branch. A merge that would conflict (merge-conflict) or overwrite
// a local file or edit (local-changes) changes nothing.
func (c *Client) Merge(ctx context.Context, id string, o MergeOptions) (api.Landing, error) {
	s, err := c.branched(ctx, id, o.Dir)
	switch {
	case err != nil:
		return api.Landing{}, err
	case s.Outcome == nil:
		return api.Landing{}, notAllowed(id, "has not ended; `baton wait` attaches to it, and `baton diff` shows its work so far")
	case s.Remote.Cloned && !s.Work.Travels():
		return api.Landing{}, notAllowed(id, "worked in a clone of "+s.Role.Grant.Repo+", not in this project; in a checkout of that, `git pull "+s.Work.Repo+" "+s.Work.Branch+"` takes its work")
	case s.Outcome.Status != api.StatusDone && !o.Partial:
		return api.Landing{}, notAllowed(id, "ended "+string(s.Outcome.Status)+", not done; `baton retry` goes on with it, and --partial merges what it has")
	}
	return activities.Merge(ctx, s, activities.MergeOptions(o))
}

// branched returns the state of a task whose repository is at hand. Work that
// travels is fetched first; dir is where the user is.
func (c *Client) branched(ctx context.Context, id, dir string) (s api.State, err error) {
	err = c.once(ctx, func(conn *connection) error {
		s, err = conn.State(ctx, id)
		return err
	})
	switch {
	case err != nil:
		return s, err
	case s.Key == "" || s.Work.Repo == "" && s.Status == api.StatusPending:
		return s, notAllowed(id, "has no branch, because it has not begun; `baton show` says why")
	case s.Work.Repo == "":
		return s, notAllowed(id, "has no branch, because its project is not in a git repository; its changes are made directly in "+s.Project)
	case s.Work.Travels():
		err = activities.Fetch(ctx, c.store, &s, dir)
		return s, err
	}
	if _, err := os.Stat(s.Work.Repo); err != nil {
		return s, api.Errorf(api.CodeProjectNotFound, "the repository of task %s cannot be read: %v; run this on the machine that has it", id, err)
	}
	return s, nil
}

// takeBranch fetches the branch of a task that has ended on workers that share no disk
// with the client, if the task began in a checkout on this machine.
func (c *Client) takeBranch(ctx context.Context, conn *connection, task api.Task) error {
	if !c.store.Remote() || task.Branch == "" {
		return nil
	}
	s, err := conn.State(ctx, task.ID)
	if err != nil || !activities.AtHand(ctx, s) {
		return err
	}
	err = activities.Fetch(ctx, c.store, &s, "")
	if err != nil && !store.IsOutage(err) && ctx.Err() == nil {
		c.warn("the task's branch was not fetched: " + err.Error())
		return nil
	}
	return err
}
