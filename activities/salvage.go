package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/temporal"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/taskstate"
	"github.com/baton/baton/internal/tree"
	"github.com/baton/baton/internal/workspace"
	"github.com/baton/baton/policy"
)

// salvage does for a terminated task what it could not do for itself: it
// collects its children, saves its work and stores its record.
func (a *Activities) salvage(ctx context.Context, run api.Run) (api.Outcome, error) {
	s, err := taskstate.Get(ctx, a.opts.Client, run)
	if unanswered(err) {
		return api.Outcome{}, fmt.Errorf("read the last state of task %s: %w", run.ID, err)
	} else if err != nil {
		return api.Outcome{}, api.Errorf(api.CodeTerminated, "the last state of task %s cannot be read: %v", run.ID, err)
	}
	if s.Work.Travels() && s.Turn.Live {
		if err := a.awaitClosed(ctx, s.Key, s.Turn.Attempt); err != nil {
			return api.Outcome{}, err
		}
	}
	policy.Close(&s)
	for i, n := range s.Children {
		if n.Outcome != nil || n.Queued {
			continue
		}
		outcome, err := a.collect(ctx, s.ChildID(i))
		if err != nil {
			return api.Outcome{}, err
		}
		policy.Settle(&s, i, outcome)
	}
	ending := policy.Cancelled()
	ending.Code, s.Ended = api.CodeTerminated, time.Now()
	return a.finish(ctx, api.FinishInput{State: s, Ending: ending})
}

// unanswered reports whether a call failed only because the engine was busy or away.
func unanswered(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.As(err, new(*serviceerror.DeadlineExceeded)) ||
		errors.As(err, new(*serviceerror.Unavailable)) || errors.As(err, new(*serviceerror.ResourceExhausted))
}

// collect waits for a child that its parent's termination has cancelled.
func (a *Activities) collect(ctx context.Context, id string) (api.Outcome, error) {
	err := a.opts.Client.GetWorkflow(ctx, id, "").Get(ctx, nil)
	if _, absent := errors.AsType[*serviceerror.NotFound](err); absent {
		return policy.Unstarted(api.StatusCancelled, "", ""), nil
	}
	if temporal.IsTerminatedError(err) {
		return a.salvage(ctx, api.Run{ID: id})
	}
	child, err := tree.Reader{Client: a.opts.Client, Store: a.opts.Store}.State(ctx, id)
	if err != nil {
		return api.Outcome{}, err
	}
	if child.Outcome == nil {
		return api.Outcome{}, fmt.Errorf("task %s has not ended yet", id)
	}
	return *child.Outcome, nil
}

// restore returns the last state of a task that is to be retried.
func (a *Activities) restore(ctx context.Context, r api.Retry) (s api.State, err error) {
	if r.Record == "" {
		outcome, err := a.salvage(ctx, r.Terminated)
		if err != nil {
			return s, err
		}
		r.Record = outcome.Record
	}
	if err := a.opts.Store.GetJSON(ctx, r.Record, &s); err != nil || s.Work.Repo == "" {
		return s, err
	}
	s.Work.Repo = a.opts.Projects.Tracker().Repo(ctx, s)
	// A person may have mended the branch by hand.
	if s.Work.Travels() {
		s.Work.Commit = cmp.Or(r.Mended, s.Work.Commit)
		return s, a.opts.Store.PutEnded(ctx, s.Key, false)
	}
	s.Work.Commit = workspace.Latest(ctx, s.Work.Repo, api.Source{Branch: s.Work.Branch, Commit: s.Work.Commit})
	if r.FollowUp.Len() == 0 {
		err = a.redoLost(ctx, &s)
	}
	return s, err
}
