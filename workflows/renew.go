package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
)

// This file keeps a task's run under Temporal's limits. Temporal gives a child's
// result only to the run that started it, so a crowded run starts no more children,
// and is renewed when those that it has have ended.

// batchBytes is how much a run sends before it lets the server store that. The
// commands of one workflow task have to fit in a message of 4 MiB.
const batchBytes = 1 << 20

// traffic counts what Temporal limits in a run, and does not tell the workflow.
type traffic struct{ signals, updates int }

func (m *traffic) load(ctx workflow.Context) policy.Load {
	info := workflow.GetInfo(ctx)
	return policy.Load{Events: info.GetCurrentHistoryLength(), Bytes: info.GetCurrentHistorySize(), Signals: m.signals, Updates: m.updates}
}

// has reports whether a run takes the path that a change has added. It costs two
// events, so it is asked only where the paths part.
func has(ctx workflow.Context, change string) bool {
	return workflow.GetVersion(ctx, change, workflow.DefaultVersion, 1) == 1
}

// oversized refuses a payload that would otherwise fail the workflow task for ever.
func oversized(ctx workflow.Context, what string, payload any) *api.Error {
	if err := policy.Oversized(what, payload); err != nil && has(ctx, "refuse-oversized") {
		return err
	}
	return nil
}

// watchLoad decides that the run is over when it is crowded and nothing runs, or
// else when it is full. halt stops the turn.
func (t *task) watchLoad(ctx workflow.Context, halt func()) {
	if workflow.Await(ctx, func() bool { return t.load(ctx).Crowded() }) != nil || !has(ctx, "renew-crowded") {
		return
	}
	t.crowded = true
	if workflow.Await(ctx, func() bool { return t.load(ctx).Full() || !t.Turn.Live && policy.Running(&t.State) == 0 }) == nil {
		t.leaving = true
		halt()
	}
}

// worn decides, before an attempt, whether that had better begin in a new run.
func (t *task) worn(ctx workflow.Context) bool {
	t.leaving = t.leaving || t.load(ctx).Worn() && policy.Running(&t.State) == 0 && has(ctx, "renew-worn")
	return t.leaving
}

// leave ends a run that has to go, with a new one if it can.
func (t *task) leave(ctx workflow.Context) (api.Outcome, error) {
	if policy.Running(&t.State) > 0 {
		return t.end(ctx, stopped(ctx, policy.OutOfHistory(&t.State)))
	}
	dismissals := workflow.GetSignalChannel(ctx, api.CancelChildSignal)
	_ = workflow.Await(ctx, func() bool { // renew sees a cancel.
		return t.notifying == 0 && !t.raising && dismissals.Len() == 0 && workflow.AllHandlersFinished(ctx)
	})
	return t.renew(ctx)
}

// renew goes on in a new run. No child may be running.
func (t *task) renew(ctx workflow.Context) (api.Outcome, error) {
	if t.quiesce(ctx); ctx.Err() != nil {
		return t.end(ctx, policy.Cancelled())
	}
	next := api.TaskInput{State: &t.State}
	if err := oversized(ctx, "the task's state", next); err != nil {
		return t.end(ctx, policy.Stopped(err))
	}
	return api.Outcome{}, workflow.NewContinueAsNewError(ctx, api.TaskWorkflow, next)
}

// pace follows each payload that the scheduler sends. A timer ends the workflow
// task once that has sent enough.
func (t *task) pace(ctx workflow.Context, sent any) {
	if at := workflow.GetInfo(ctx).GetCurrentHistoryLength(); at != t.batchAt {
		t.batchAt, t.batch = at, 0
	}
	if t.batch += api.Size(sent); t.batch > batchBytes && has(ctx, "pace-commands") {
		t.batch = 0
		_ = workflow.Sleep(ctx, time.Millisecond) // The scheduler is never cancelled.
	}
}
