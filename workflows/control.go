package workflows

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
)

// wakeRounds bounds what one release adds to the history. With fewer waiters than
// this, each is woken by itself.
const wakeRounds = 500

// wakesPerRun keeps a run under Temporal's limits on events, and on the signals
// of those tasks that are held again at once.
const wakesPerRun = 4000

// control is one run of the Control workflow.
type control struct {
	api.Control
	changed workflow.Channel
	alarm   alarm
	woken   int
	behind  bool // there are tasks that only the next run may wake
}

// runControl is the Control workflow. It keeps the pause and each backend's usage
// limit, and wakes the tasks that they held. Workers follow its history, so a
// task that is not held never talks to it.
func runControl(ctx workflow.Context, in api.Control) error {
	c := &control{Control: in, changed: workflow.NewBufferedChannel(ctx, 1)}
	err := errors.Join(
		workflow.SetQueryHandler(ctx, api.HoldsQuery, func() (api.Holds, error) { return c.Holds, nil }),
		workflow.SetUpdateHandler(ctx, api.PauseUpdate, c.pause),
	)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		c.release(ctx)
		selector := c.listen(ctx)
		if (longRun(ctx) || c.behind) && !selector.HasPending() {
			c.trim()
			return workflow.NewContinueAsNewError(ctx, api.ControlWorkflow, c.Control)
		}
		c.await(ctx, selector)
	}
	return ctx.Err()
}

// trim forgets the latest waiters, if there are too many for the next run's input.
// Each of them looks again by itself.
func (c *control) trim() {
	for len(c.Waiters) > 0 && policy.Oversized("", c.Control) != nil {
		c.Waiters = c.Waiters[:len(c.Waiters)*19/20]
	}
}

// pause never blocks, so no handler is running when the workflow continues-as-new.
// Unpausing also lifts usage limits: a person may have raised them.
func (c *control) pause(_ workflow.Context, paused bool) (api.Holds, error) {
	if c.Paused = paused; !paused {
		c.Parked = nil
	}
	c.changed.SendAsync(true)
	return c.Holds, nil
}

func (c *control) listen(ctx workflow.Context) workflow.Selector {
	selector := workflow.NewSelector(ctx)
	selector.AddReceive(c.changed, func(changed workflow.ReceiveChannel, _ bool) { changed.ReceiveAsync(nil) })
	onSignal(ctx, selector, api.ParkSignal, func(p api.Park) { c.Holds = policy.Park(c.Holds, p) })
	onSignal(ctx, selector, api.WaitSignal, func(w api.Waiter) {
		if !slices.Contains(c.Waiters, w) {
			c.Waiters = append(c.Waiters, w)
		}
	})
	return selector
}

// await returns at the next change, or when the first usage limit resets.
func (c *control) await(ctx workflow.Context, selector workflow.Selector) {
	var reset time.Time
	if len(c.Parked) > 0 {
		reset = slices.MinFunc(c.Parked, func(a, b api.Park) int { return a.Until.Compare(b.Until) }).Until
	}
	c.alarm.at(ctx, selector, reset, func() {})
	selector.AddReceive(ctx.Done(), func(workflow.ReceiveChannel, bool) {})
	selector.Select(ctx)
}

// release forgets the limits that have reset, and wakes the tasks that nothing
// holds any more. A free slot goes to whoever asks first, so they are woken one
// after another: by priority, then in the order in which they came.
func (c *control) release(ctx workflow.Context) {
	now := workflow.Now(ctx)
	c.Parked = slices.DeleteFunc(c.Parked, func(p api.Park) bool { return !now.Before(p.Until) })

	if c.behind {
		return
	}
	var free, held []api.Waiter
	for _, w := range c.Waiters {
		if policy.Held(c.Holds, w.Backend, now) == nil {
			free = append(free, w)
		} else {
			held = append(held, w)
		}
	}
	slices.SortStableFunc(free, func(a, b api.Waiter) int { return cmp.Compare(b.Priority, a.Priority) })
	if room := wakesPerRun - c.woken; len(free) > room && has(ctx, "wake-over-runs") {
		free, held, c.behind = free[:room], slices.Concat(free[room:], held), true
	}
	c.Waiters, c.woken = held, c.woken+len(free)
	for batch := range slices.Chunk(free, 1+len(free)/wakeRounds) {
		var sent []workflow.Future
		for _, w := range batch {
			sent = append(sent, workflow.SignalExternalWorkflow(ctx, w.Task, "", api.WakeSignal, nil))
		}
		for _, f := range sent {
			_ = f.Get(ctx, nil) // The task may have been cancelled while it waited.
		}
	}
}
