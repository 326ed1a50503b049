package ending

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/activities/internal/hosting"
	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
)

// deliveryTime bounds the forge's part in the end of a task.
const deliveryTime = 10 * time.Minute

// deliver pushes the work of a task that is done to its pull request, and opens the
// one that was asked for. If that fails, so does a task that can be retried.
func (a *Activities) deliver(ctx context.Context, s *api.State, ending api.Ending) (api.Ending, error) {
	holds := policy.Holds(s.Taken) && s.Remote != (api.Remote{})
	if ending.Status != api.StatusDone || !s.PR && s.Pull.Title == "" && s.Pull.URL == "" && !holds {
		return ending, nil
	}
	bounded, cancel := context.WithTimeout(ctx, deliveryTime)
	defer cancel()
	err := a.ship(bounded, s, ending)
	switch {
	case err == nil || ctx.Err() != nil:
		return ending, ctx.Err()
	case lo.Contains([]api.Code{api.CodeInternal, api.CodeBusy}, api.AsError(err).Code) && bounded.Err() == nil:
		return ending, err // The engine or the store, which the end of a task waits for.
	case errors.Is(err, hosting.ErrNoCommits), errors.Is(err, hosting.ErrClosed), api.AsError(err).Code == api.CodeAlreadyClaimed:
		policy.Warn(s, err.Error())
	case s.Parent != "" && s.SpawnedBy == "" && !holds:
		// Its parent must still get the work.
		policy.Warn(s, "its work is not in a pull request: "+err.Error())
	default:
		return policy.Undelivered(ending, lo.Ternary(s.SpawnedBy == "", s.Root, s.ID), api.AsError(err)), nil
	}
	return ending, nil
}

func (a *Activities) ship(ctx context.Context, s *api.State, ending api.Ending) error {
	branch, issue, err := a.Hosting.HeadOf(ctx, s.Spec, s.Taken, s.Pull)
	var pull api.Pull
	switch asked := s.PR || s.Pull.Pending(); {
	case err != nil:
		// This is also what a repeat finds, once the board has heard of the ending.
		s.Pull.URL = cmp.Or(s.Pull.URL, issue.PR)
		return lo.Ternary(asked || api.AsError(err).Code != api.CodeAlreadyClaimed, err, nil)
	case s.Pull.Pending():
		pull = s.Pull
	case asked:
		pull.Title = s.Title
		if pull.Body, err = a.resultOf(ctx, s, ending); err != nil {
			return err
		}
	case s.Pull.Branch != branch:
		if ours, err := a.Hosting.Feeds(ctx, s.Spec, issue); !ours || err != nil {
			return err
		}
	}
	if s.Work.Commit == s.Remote.Start && s.Pull.URL == "" {
		return lo.Ternary[error](pull.Title != "", hosting.ErrNoCommits, nil)
	}
	p, err := a.Hosting.Publish(ctx, hosting.Delivery{
		Task: s.Spec, Work: s.Work.Workspace, Branch: branch, Issue: issue, Pull: pull,
		Merge: func(ctx context.Context, pushed api.Source) (string, error) {
			s.Work.Unmerged = lo.Union(s.Work.Unmerged, []api.Source{pushed})
			_, err := a.putAway(ctx, s, nil)
			return s.Work.Commit, err
		},
	})
	if err != nil {
		return err
	}
	policy.Warn(s, lo.Compact([]string{p.Warning})...)
	s.Pull.URL, s.Pull.Number, s.Pull.Branch = p.URL, p.Number, branch
	return a.Hosting.Attach(ctx, s.Spec, s.Taken, issue, p.URL)
}
