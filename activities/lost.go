package activities

import (
	"context"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/taskstate"
	"github.com/baton/baton/internal/workspace"
	"github.com/baton/baton/policy"
)

// This file sees to it that a result counts only together with its files.

// hasEdits reports whether this worker has the worktree as an attempt's agent left it.
func (a *Activities) hasEdits(ctx context.Context, key string, ws api.Workspace, attempt int) bool {
	if ws.Travels() {
		return a.programs.Workspaces.Holds(ctx, key, ws, attempt)
	}
	return a.programs.Workspaces.Intact(key, ws)
}

// takeOver returns the result of an earlier attempt that finished the turn, unless that
// attempt's edits are neither in a worktree nor on the branch.
func (t *attempt) takeOver(ctx context.Context, finished *api.TurnResult) (*api.TurnResult, error) {
	cut, ws := t.journal.cut, t.Work.Workspace
	if !t.journal.interrupted || ws.Repo == "" || t.Task.Role.Grant.ReadOnly || t.hasEdits(ctx, t.Task.Key, ws, cut.Attempt) {
		return finished, nil
	}
	tip := workspace.Latest(ctx, ws.Repo, api.Source{Branch: ws.Branch, Commit: ws.Commit})
	if cut.Closed && (cut.Saved == "" || workspace.History(ws.Repo).Contains(ctx, tip, cut.Saved)) || ctx.Err() != nil {
		return finished, ctx.Err()
	}
	return nil, t.journal.lose(ctx, lo.Ternary(ws.Travels(), cut.Saved, ""))
}

// redoLost makes a task that is to be retried do again the work whose commits are gone
// from its repository: its own, and its children's.
func (a *Activities) redoLost(ctx context.Context, s *api.State) error {
	history := workspace.History(s.Work.Repo)
	gone := func(commit string) bool { return history.Lacks(ctx, commit) }
	if !gone(s.Work.Commit) && !slices.ContainsFunc(workspace.Commits(s.Work.Unmerged), gone) {
		return nil
	}
	start := api.Work{Workspace: api.Workspace{Commit: lo.FirstOr(s.Starts, s.Work.Commit)}}
	if s.Parent != "" && s.SpawnedBy == "" {
		parent, err := taskstate.Get(ctx, a.opts.Client, api.Run{ID: s.Parent})
		if err != nil {
			return err
		}
		for i := range parent.Children {
			if parent.ChildID(i) == s.ID {
				start = policy.Child(&parent, i, time.Now()).Work
			}
		}
	}
	policy.Recover(s, start, gone)
	return nil
}
