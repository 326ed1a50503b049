// Package dispatch starts a board's automatic tasks, tells boards and locks which tasks have ended,
// and stores a board's cards.
package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/samber/lo"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/board"
	"github.com/baton/baton/internal/entries"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/taskstate"
	"github.com/baton/baton/internal/tree"
	"github.com/baton/baton/policy"
	"github.com/baton/baton/roles"
)

// Activities has the activities of boards and locks.
type Activities struct {
	Client client.Client
	Store  *store.Store
	Boards func(project string) board.Client
	// Collect waits for a task's outcome, and salvages one that was terminated.
	Collect func(ctx context.Context, id string) (api.Outcome, error)
}

// Launch starts an automatic task, and reports false if someone else got to its issue first.
func (a *Activities) Launch(ctx context.Context, in api.Launch) (_ bool, err error) {
	if in.Auto.HandBack != "" {
		return entries.Client{Temporal: a.Client, Store: a.Store}.Resume(ctx, in)
	}
	if !activity.IsActivity(ctx) || time.Since(activity.GetInfo(ctx).ScheduledTime).Abs() > time.Second {
		in.Card, in.Candidate = nil, nil // They may be out of date, so the board is asked.
	}
	auto := in.Auto
	var issue api.Issue
	if auto.Issue != 0 {
		if issue, err = a.issueOf(ctx, in); err != nil || issue.Status.Closed() {
			return false, err
		}
	}
	if auto.PreClaim {
		if claim, err := a.Boards(in.Project).ClaimFrom(ctx, policy.PreClaim(auto), in.Candidate); err != nil || claim.Card == nil {
			return false, err
		}
	}

	request := api.Request{Project: in.Project, Role: auto.Role, Budget: new(auto.Budget.USD()), Origin: policy.OriginOfAuto(auto), Title: "Look at the board"}
	if auto.Issue != 0 {
		request.Title = policy.IssueTitle(issue.ID, issue.Title)
	}
	if request.Prompt, err = a.Store.PutText(ctx, roles.AutoPrompt(auto, issue)); err != nil {
		return false, err
	}
	options := taskstate.StartOptions(auto.Task, auto.Task, request)
	options.WorkflowExecutionErrorWhenAlreadyStarted = false // A repeat of this activity finds the task that it started, running or ended.
	options.EnableEagerStart = true                          // This worker gets the first workflow task in the reply.
	_, err = a.Client.ExecuteWorkflow(ctx, options, api.TaskWorkflow, api.TaskInput{Request: request})
	return err == nil, err
}

// issueOf asks the board only if that has sent no card.
func (a *Activities) issueOf(ctx context.Context, in api.Launch) (api.Issue, error) {
	c := cmp.Or(in.Card, lo.FromPtr(in.Candidate).Card)
	if c == nil {
		return a.Boards(in.Project).Get(ctx, in.Auto.Issue)
	}
	body, err := a.Store.Head(ctx, c.Body, api.MaxPromptBytes)
	return api.Issue{ID: c.ID, Title: c.Title, Body: body, Status: c.Status}, err
}

// Survey reports which of some tasks have ended and how, and whether a project is idle.
func (a *Activities) Survey(ctx context.Context, in api.Survey) (found api.Surveyed, err error) {
	for _, id := range in.Tasks {
		described, err := a.Client.DescribeWorkflowExecution(ctx, id, "")
		if _, absent := errors.AsType[*serviceerror.NotFound](err); absent {
			// It has yet to start, or ended so long ago that only the store has it.
			if _, ended, err := a.Store.Ending(ctx, id); err != nil {
				return found, err
			} else if !ended {
				found.Ends = append(found.Ends, api.TaskEnd{Task: id})
				continue
			}
		} else if err != nil {
			return found, err
		}
		if status := described.GetWorkflowExecutionInfo().GetStatus(); status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING ||
			status == enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW {
			continue
		}
		end, err := a.endOf(ctx, id)
		if err != nil {
			return found, err
		}
		found.Ends = append(found.Ends, end)
	}
	if in.Project != "" {
		found.Idle, err = a.idle(ctx, in.Project)
	}
	return found, err
}

func (a *Activities) endOf(ctx context.Context, id string) (api.TaskEnd, error) {
	s, err := tree.Reader{Client: a.Client, Store: a.Store}.State(ctx, id)
	if err != nil {
		return api.TaskEnd{}, err
	}
	outcome, err := a.Collect(ctx, id)
	if _, unreadable := errors.AsType[*api.Error](err); unreadable && s.Outcome != nil {
		outcome, err = *s.Outcome, nil
	}
	return policy.EndOf(&s, outcome), err
}

// idle compares projects here, because not every path can be put in a query.
func (a *Activities) idle(ctx context.Context, project string) (bool, error) {
	for run, err := range tree.Runs(ctx, a.Client, fmt.Sprintf("WorkflowType = '%s' AND ExecutionStatus = 'Running'", api.TaskWorkflow)) {
		if err != nil || tree.Attribute(run, api.AttrProject) == project && !api.Status(tree.Attribute(run, api.AttrStatus)).Ended() {
			return false, err
		}
	}
	return true, nil
}

// Revive brings back a project's board, and reports whether it was stopped. A failure is
// final, since a person is waiting to hear it.
func (a *Activities) Revive(ctx context.Context, project string) (bool, error) {
	revived, err := a.Boards(project).Reset(ctx, activity.GetInfo(ctx).Namespace)
	if err != nil {
		return false, api.AsError(err)
	}
	return revived, nil
}

// Relock starts the locks that somebody has stopped.
func (a *Activities) Relock(ctx context.Context, in api.Relock) (done struct{}, _ error) {
	return done, a.Boards(in.Project).Relock(ctx, in.Board, in.Cards)
}

// Archive stores the cards of closed issues.
func (a *Activities) Archive(ctx context.Context, in api.Archive) (done struct{}, _ error) {
	for _, card := range in.Cards {
		if err := a.Store.PutClosed(ctx, in.Board, card); err != nil {
			return done, err
		}
	}
	return done, nil
}

// SaveCards stores a board's cards, and returns their ref.
func (a *Activities) SaveCards(ctx context.Context, cards []api.Card) (string, error) {
	return a.Store.PutJSON(ctx, cards)
}

// LoadCards reads what SaveCards has stored.
func (a *Activities) LoadCards(ctx context.Context, ref string) (cards []api.Card, err error) {
	err = a.Store.GetJSON(ctx, ref, &cards)
	return cards, err
}
