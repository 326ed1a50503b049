package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
)

// awaitAnswer waits for a person, with no timer and no process, however long that takes.
func (t *task) awaitAnswer(ctx workflow.Context) {
	question := t.Turn.Question.Text
	waitingOn := "a person to answer: " + api.Title(question.Preview)
	if t.WaitingOn != waitingOn { // Otherwise an earlier run has told them.
		t.notifyLater(ctx, api.Notice{Need: api.NeedAnswer, Text: question})
	}
	t.show(ctx, api.StatusWaiting, waitingOn)
	_ = workflow.Await(ctx, func() bool { return !policy.Asking(&t.State) || t.leaving }) // The caller sees a cancel.
}

// notify runs the tree's notify command, if it has one, and returns how that failed.
func (t *task) notify(ctx workflow.Context, n api.Notice) (warning string) {
	if !t.Notifies {
		return ""
	}
	n.Task = t.Spec
	if _, err := call[struct{}](ctx, api.NotifyActivity, n); err != nil && ctx.Err() == nil {
		warning = err.Message
		policy.Warn(&t.State, warning)
	}
	return warning
}

// notifyLater does not wait. If the run ends first, the person is no longer needed.
func (t *task) notifyLater(ctx workflow.Context, n api.Notice) {
	t.notifying++
	workflow.Go(ctx, func(ctx workflow.Context) {
		t.notify(ctx, n)
		t.notifying--
	})
}
