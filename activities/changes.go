package activities

import (
	"context"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/workspace"
)

// This file is what a client does to a task's repository itself. A merge needs the
// user's identity, keys and terminal, which a worker does not have.

// DiffOptions say how to show a task's changes.
type DiffOptions = workspace.DiffOptions

// MergeOptions say where and how to merge a task's branch.
type MergeOptions = workspace.LandOptions

// Diff returns a task's changes, with those in its worktree if that is in worktrees, or
// else those that its worker has last stored.
func Diff(ctx context.Context, blobs *store.Store, worktrees string, s api.State, o DiffOptions) (api.Diff, error) {
	var saved string
	if s.Work.Travels() && s.Outcome == nil && !s.Turn.Finished {
		last, err := blobs.Checkpoint(ctx, s.Key)
		if err == nil && last.Turn == s.Turn.Number {
			err = relayOf(blobs, s.Work.Workspace).Receive(ctx, last.Saved)
		}
		if err != nil {
			return api.Diff{}, err
		}
		if last.Turn == s.Turn.Number && workspace.History(s.Work.Repo).Contains(ctx, last.Saved, s.Work.Commit) {
			saved = last.Saved
		}
	}
	return workspace.New(worktrees).Diff(ctx, s, saved, o)
}

// Merge merges an ended task's branch into one of the user's, or changes nothing.
func Merge(ctx context.Context, s api.State, o MergeOptions) (api.Landing, error) {
	return workspace.Land(ctx, s, o)
}

// UnpackKept makes dir hold the files that a task keeps, unless dir exists.
func UnpackKept(ctx context.Context, blobs *store.Store, ref, dir string) error {
	return workspace.Unpack(ctx, blobs, ref, dir)
}
