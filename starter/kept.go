package starter

import (
	"context"
	"path/filepath"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/workspace"
)

// unpackKept gives the user a directory with the kept files of each task in a tree. Its
// name follows from the files, so one that is there is never written again.
func (c *Client) unpackKept(ctx context.Context, task *api.Task) {
	if kept := &task.Kept; kept.Ref != "" {
		dir := filepath.Join(c.home.Kept(), api.SafeName(task.ID), api.Head(kept.Ref, 12))
		if err := workspace.Unpack(ctx, c.store, kept.Ref, dir); err != nil {
			c.warn("the kept files of task " + task.ID + " are in the store, but cannot be put in " + dir + ": " + err.Error())
		} else {
			kept.Dir = dir
		}
	}
	for i := range task.Children {
		c.unpackKept(ctx, &task.Children[i])
	}
}
