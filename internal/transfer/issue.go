package transfer

import (
	"context"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/board"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/workspace"
)

// This file is how a client sees the work on an issue as if it were one task's.

// CombineIssue points s, whose project is the directory of the one called name, at one commit
// with all of an issue's work.
func CombineIssue(ctx context.Context, blobs *store.Store, s *api.State, name string, w board.Work) (err error) {
	ws := &s.Work.Workspace
	if ws.Repo, ws.Subdir = workspace.Find(ctx, s.Project); ws.Repo == "" {
		return api.Errorf(api.CodeNotAllowed, "issue %d has no branch, because %s is not in a git repository", w.Issue.ID, s.Project)
	}
	history := workspace.History(ws.Repo)
	for _, source := range w.Own {
		if !history.Has(ctx, source.Commit) {
			sent := api.Workspace{Repo: ws.Repo, Branch: source.Branch, Commit: source.Commit, Upstream: api.Upstream{Project: name}}
			if err := take(ctx, blobs, sent, "issue "+s.ID); err != nil {
				return err
			}
		}
	}
	ws.Branch = w.Own[0].Branch
	ws.Commit, err = history.Combine(ctx, w.Own)
	return err
}

// StartAtIssue makes s start where the work on an issue does, so that its diff has neither
// what the project gained between two of the issue's tasks, nor what it depends on.
func StartAtIssue(ctx context.Context, s *api.State, w board.Work) error {
	history, starts := workspace.History(s.Work.Repo), workspace.Commits(w.Starts)
	tip := workspace.LatestTip(ctx, s.Work.Repo, api.Source{Branch: s.Work.Branch, Commit: s.Work.Commit})
	if !w.Recorded {
		if shared := workspace.MergeBaseWithHead(ctx, s.Project, tip); len(w.Own) == 0 || !history.Contains(ctx, shared, w.Own[0].Commit) {
			starts = append(starts, shared)
		}
	}
	start, err := history.CombineStarts(ctx, starts, tip)
	if start != "" {
		s.Starts = []string{start}
	}
	return err
}
