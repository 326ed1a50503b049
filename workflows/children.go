package workflows

import (
	"errors"
	"fmt"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
)

// runChildren is the scheduler. It starts children as they become ready, and
// returns when all have ended. After a cancel it starts no more, and still waits
// for those that run: what they made is part of this task's result.
func (t *task) runChildren(ctx workflow.Context) {
	steady, _ := workflow.NewDisconnectedContext(ctx)
	selector := workflow.NewSelector(steady)
	onSignal(ctx, selector, api.AskSignal, func(ask api.Share) { t.answer(ctx, ask) })
	onSignal(ctx, selector, api.CancelChildSignal, func(id string) { t.cancelChild(ctx, id) })

	for {
		if ctx.Err() == nil && !selector.HasPending() {
			t.startReady(ctx, selector)
		}
		if ctx.Err() != nil {
			policy.DropAll(&t.State)
		}
		open := policy.Open(&t.State)
		if open == 0 {
			return
		}
		t.show(steady, api.StatusWaiting, fmt.Sprintf("%d of its tasks", open))
		selector.Select(steady)
	}
}

// startReady starts as many children as the slots and the money allow.
func (t *task) startReady(ctx workflow.Context, selector workflow.Selector) {
	for i, ok := policy.Next(&t.State); ok; i, ok = policy.Next(&t.State) {
		t.raise(ctx, policy.NeedFor(&t.State, i, policy.Opening(&t.State, i)))
		switch {
		case ctx.Err() != nil:
			return
		case policy.Start(&t.State, i):
			child := t.startChild(ctx, i, t.childInput(ctx, i))
			selector.AddFuture(child, func(f workflow.Future) {
				outcome := t.childOutcome(ctx, i, f)
				if ctx.Err() != nil {
					policy.DropAll(&t.State) // Its dependants are cancelled, not blocked.
				}
				policy.Settle(&t.State, i, outcome)
			})
		case policy.Running(&t.State) > 0:
			return // A running child may yet give money back.
		default:
			broke := policy.OutOfMoney()
			policy.Settle(&t.State, i, policy.Unstarted(api.StatusUnfinished, broke.Code, broke.Message))
		}
	}
}

func (t *task) childInput(ctx workflow.Context, i int) api.TaskInput {
	if n := t.Children[i]; n.Earlier != nil && n.Earlier.Record != "" {
		return api.TaskInput{Retry: &api.Retry{Record: n.Earlier.Record, Budget: n.Grant.Budget, Share: n.Share}}
	}
	state := policy.Child(&t.State, i, workflow.Now(ctx))
	return api.TaskInput{State: &state}
}

func (t *task) startChild(ctx workflow.Context, i int, in api.TaskInput) workflow.ChildWorkflowFuture {
	n := t.Children[i]
	options := workflow.ChildWorkflowOptions{
		WorkflowID:            t.ChildID(i),
		StaticSummary:         api.Summary(n.Role, n.Title),
		TypedSearchAttributes: temporal.NewSearchAttributes(t.attributes(n.Role, n.Title)...),
		ParentClosePolicy:     enums.PARENT_CLOSE_POLICY_REQUEST_CANCEL,
		WaitForCancellation:   true,
	}
	if n.Earlier == nil {
		// The ID may be a root's, whose trace and result a second run would hide.
		options.WorkflowIDReusePolicy = enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE
	}
	if n.Queued {
		options.ParentClosePolicy = enums.PARENT_CLOSE_POLICY_ABANDON
	}
	return workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, options), api.TaskWorkflow, in)
}

func (t *task) childOutcome(ctx workflow.Context, i int, child workflow.Future) api.Outcome {
	steady, _ := workflow.NewDisconnectedContext(ctx)
	var outcome api.Outcome
	err := child.Get(steady, &outcome)
	if err == nil {
		return outcome
	}
	if outcome, ok := outcomeOf(err); ok {
		return outcome
	}
	if temporal.IsCanceledError(err) {
		return policy.Unstarted(api.StatusCancelled, "", "")
	}
	if _, terminated := errors.AsType[*temporal.TerminatedError](err); !terminated {
		return policy.Unstarted(api.StatusFailed, api.CodeInternal, err.Error())
	}

	// Termination runs no code in the child, so its parent tidies up after it.
	outcome, failure := call[api.Outcome](steady, api.SalvageActivity, api.Run{ID: t.ChildID(i)})
	if failure != nil {
		outcome = policy.Unstarted(api.StatusCancelled, api.CodeTerminated, "It was terminated, and is charged its whole share: "+failure.Message)
		outcome.Usage.Cost = t.Children[i].Share
	}
	return outcome
}

// cancelChild serves a person who cancels a child that is not a workflow yet.
// It may have become one since they looked.
func (t *task) cancelChild(ctx workflow.Context, id string) {
	if i, ok := t.childIndex(id); ok && t.Children[i].Started {
		workflow.RequestCancelExternalWorkflow(ctx, id, "")
	} else if ok {
		policy.Drop(&t.State, i)
	}
}

func (t *task) childIndex(id string) (int, bool) {
	for i, n := range t.Children {
		if n.Outcome == nil && t.ChildID(i) == id {
			return i, true
		}
	}
	return 0, false
}
