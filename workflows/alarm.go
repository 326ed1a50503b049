package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"
)

// alarm is a timer for a loop that builds a new selector each time round. It is
// started again only when its time changes, so a busy loop adds no timer events.
type alarm struct {
	when   time.Time
	timer  workflow.Future
	cancel workflow.CancelFunc
}

// at has the selector call ring at the given time. The zero time is never.
func (a *alarm) at(ctx workflow.Context, selector workflow.Selector, when time.Time, ring func()) {
	if !when.Equal(a.when) {
		a.clear()
	}
	if when.IsZero() {
		return
	}
	if a.timer == nil {
		ctx, a.cancel = workflow.WithCancel(ctx)
		a.when, a.timer = when, workflow.NewTimer(ctx, max(when.Sub(workflow.Now(ctx)), time.Millisecond))
	}
	selector.AddFuture(a.timer, func(workflow.Future) {
		*a = alarm{}
		ring()
	})
}

// after is at, a while from now or at the time already set if that is sooner.
func (a *alarm) after(ctx workflow.Context, selector workflow.Selector, d time.Duration, ring func()) {
	when := workflow.Now(ctx).Add(d)
	if a.timer != nil && a.when.Before(when) {
		when = a.when
	}
	a.at(ctx, selector, when, ring)
}

func (a *alarm) clear() {
	if a.cancel != nil {
		a.cancel()
	}
	*a = alarm{}
}

// longRun reports whether a workflow that lives for ever should continue-as-new.
func longRun(ctx workflow.Context) bool { return workflow.GetInfo(ctx).GetContinueAsNewSuggested() }
