package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/workspace"
	"github.com/baton/baton/policy"
)

// tick is how often a running attempt heartbeats, keeps time and writes its transcript.
const tick = 250 * time.Millisecond

// fresh is an age at which an attempt is far from its heartbeat time-out. The server's
// clock gives its start, so a worker whose own clock is off takes none for fresh.
const fresh = time.Second

// turn runs one attempt of a turn. Whatever goes wrong is part of its result, so
// that the workflow always learns what the attempt used and made.
func (a *Activities) turn(ctx context.Context, in api.TurnInput) (api.TurnResult, error) {
	if !a.slots.TryAcquire(1) {
		return api.TurnResult{Stop: api.StopHandedBack}, nil
	}
	defer a.slots.Release(1)
	if why := a.decline(in.Task.Role.Grant.Backend); why != nil {
		return api.TurnResult{Stop: api.StopHandedBack, Error: why}, nil
	}
	ctx, drain := context.WithCancel(ctx)
	defer drain()
	defer whenWorkerStops(ctx, drain)()

	t := newAttempt(a, in, activity.GetInfo(ctx).WorkflowExecution.RunID)
	// Heartbeats go on while a cancelled attempt saves its work.
	heartbeat := func() {
		progress := t.journal.progress()
		progress.Waiting = a.stalled(ctx)
		activity.RecordHeartbeat(context.WithoutCancel(ctx), progress)
	}
	if time.Since(activity.GetInfo(ctx).StartedTime).Abs() > fresh {
		heartbeat() // It ends ctx at once if the workflow gave up on the attempt before it got here.
	}
	defer every(tick, heartbeat)()

	result, err := t.run(ctx)
	result.Used, result.Lost = t.journal.progress().Used, t.journal.lost()
	switch {
	case err == nil:
	case ctx.Err() != nil || errors.Is(err, errSuperseded):
		result.Stop, result.Error = api.StopInterrupted, nil
	default:
		result.Stop, result.Error = api.StopFailed, api.AsError(err)
	}
	// A failure now may well be the drain's doing. If it is not, the next attempt meets it too.
	if draining(ctx) && (result.Stop == api.StopInterrupted || result.Stop == api.StopFailed) {
		result.Stop, result.Error = api.StopHandedBack, nil
	}
	return result, nil
}

func (t *attempt) run(ctx context.Context) (result api.TurnResult, err error) {
	ctx, leave, err := t.occupy(ctx, t.Task.Key, t.Attempt)
	if err != nil {
		return result, err
	}
	defer leave()
	finished, err := t.journal.open(ctx)
	if err != nil {
		return result, err
	}
	err = t.outlast(ctx, func() (err error) {
		t.visit, err = t.arrive(ctx, t.Task.Key, &t.Work, t.journal.cut)
		return err
	})
	if err != nil {
		return result, err
	}
	if finished, err = t.takeOver(ctx, finished); err != nil {
		return result, err
	}
	if finished == nil {
		if held, err := t.holds.check(ctx, t.Task.Role.Grant.Backend); held != nil || err != nil {
			return api.TurnResult{Stop: api.StopHeld, Error: held}, err
		}
		if limit := t.afford(ctx, false); limit != nil {
			return api.TurnResult{Stop: api.StopLimit, Error: limit}, ctx.Err()
		}
		if err := t.secureIssue(ctx); err != nil {
			return result, err
		}
	}

	// From here on a cancel stops only the agent: its work is still to be saved.
	err = t.outlast(ctx, func() (err error) {
		t.desk, err = t.openDesk(ctx, finished != nil)
		return err
	})
	if err != nil {
		return result, err
	}
	if finished != nil {
		result = *finished
	} else if result, err = t.converse(ctx); err != nil {
		return result, cmp.Or(context.Cause(ctx), err)
	}
	if result.Stop != api.StopFinished && t.desk.merging() {
		return result, nil // The next attempt finds the merge as this one left it.
	}
	if t.secured == nil && (t.visit != nil || result.Stop != api.StopFinished) {
		// For the next attempt, and for whoever ends the task without this result, as after a termination.
		if err = t.secure(ctx); err == nil {
			err = t.journal.flush(context.WithoutCancel(ctx))
		}
	}
	if t.secured != nil {
		result.Work = *t.secured
	} else if err == nil {
		result.Work, err = t.closeDesk(ctx)
	}
	result.Warnings = append(result.Warnings, t.desk.warnings...)
	return result, err
}

// closeDesk saves the agent's work, also after a cancel. Only the wait for a full disk ends with one.
func (t *attempt) closeDesk(ctx context.Context) (work api.Work, err error) {
	err = t.outlast(ctx, func() (err error) {
		work, err = t.desk.close(workspace.Steady(ctx, workspace.Grace), t.commitMessage())
		return err
	})
	return work, err
}

func (t *attempt) commitMessage() string {
	return fmt.Sprintf("%s\n\nTask %s (%s), turn %d.", t.subject(), t.Task.ID, t.Task.Role.Name, t.Number)
}

// afford returns the limit that the task has reached, if more money cannot lift
// it. A running agent may use its last model call's tools, so for one of those
// the limit on calls is only a backstop to the backend's own.
func (t *attempt) afford(ctx context.Context, running bool) *api.Error {
	t.asking.Lock()
	defer t.asking.Unlock()
	check := func() *api.Error {
		used := t.journal.progress().Used
		if running {
			used.Calls--
		}
		return policy.Exceeded(used, t.allowance, t.Task.Role.Limits)
	}
	limit := check()
	shared := t.sharing.Load() && t.journal.progress().Used.Cost > 0
	if limit == nil && !shared {
		return nil
	}
	// Frozen, the agent cannot start a call that there may be no money for.
	thaw := t.freeze()
	if shared || limit.Code == api.CodeBudgetExhausted && t.MayAsk {
		limit = cmp.Or(t.askForMoney(ctx), check())
	}
	if limit != nil && running {
		t.stop(limit)
	}
	thaw()
	return limit
}

// askForMoney has the workflow book the spending and find more if need be, and
// takes the allowance that is left. It fails if the run can take no more signals.
func (t *attempt) askForMoney(ctx context.Context) *api.Error {
	const poll = 20 * time.Millisecond
	used, c := t.journal.progress().Used, t.opts.Client
	sent := false
	for ; ctx.Err() == nil; time.Sleep(poll) {
		if !sent {
			err := c.SignalWorkflow(ctx, t.Task.ID, t.runID, api.SpentSignal, used)
			if sent = err == nil; !sent && api.AsError(err).Code == api.CodeHistoryLimit {
				return api.AsError(err)
			}
		}
		var allowance api.Allowance
		answer, err := c.QueryWorkflow(ctx, t.Task.ID, t.runID, api.AllowanceQuery)
		if err == nil && answer.Get(&allowance) == nil && allowance.Reading >= used.Cost {
			t.allowance.Cost = allowance.Cost
			break
		}
	}
	return nil
}
