package turn

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/clock"
	"github.com/baton/baton/internal/gateway"
	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/retry"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/policy"
)

// This file is the attempt as the gateway sees it.

// How long the count of a call is waited for once its agent has gone.
const (
	countWait = 15 * time.Second
	// hurriedCountWait keeps a cancel, and a worker's shutdown, prompt.
	hurriedCountWait = 3 * time.Second
)

// vouchedFor is how long after a heartbeat an attempt is surely not lost.
const vouchedFor = api.HeartbeatTimeout - 2*time.Second

// divert puts the gateway between the turn's agent and its provider, if the agent has a key.
func (t *attempt) divert(backend agent.Backend, turn *agent.Turn) error {
	if t.Programs.NoGateway {
		return nil
	}
	if !t.Programs.Confined() && t.Task.Role.Grant.Backend != api.BackendCommand { // The worker has the keys.
		process.Seal()
	}
	turn.Observer = diverted{turn.Observer, t}
	return agent.Divert(backend, turn, t.gateway)
}

// closeGateway stops the attempt, books the calls that its agent left open, and returns how the run has ended.
func (t *attempt) closeGateway(ctx context.Context, ended agent.Result) agent.Result {
	// Codex fails on half an answer, and Gemini CLI takes it for a whole one.
	ending := t.gateway.Ending()
	cut := ending == gateway.Cut || ending == gateway.Starved
	t.purse.mu.Lock()
	mayGetMore := t.purse.shared && ending == gateway.Cut && !t.insists()
	t.purse.mu.Unlock()
	switch {
	case ending == gateway.Overlong && ended.Err == nil:
		ended.Err = api.Errorf(api.CodeTokenLimit, "the agent's last answer was cut off at its model's limit on output; ask for less at a time, or use a model with more room")
	case !cut || t.running.Err() != nil:
		cut = false
	case mayGetMore:
		ended.Err = api.Errorf(api.CodeProviderError, "an answer was longer than the money that was held for it, so the turn goes on with more")
	default:
		t.stop(policy.OutOfMoney())
	}
	t.stop(nil)
	// Whatever the CLI made of it, the provider is not to blame.
	if cause, coded := errors.AsType[*api.Error](context.Cause(t.running)); coded && cause.Code == api.CodeBudgetExhausted && t.gateway.Used() && (cut || ended.Err != nil) {
		ended.Err = context.Canceled
	}
	t.gateway.Close(lo.Ternary(ctx.Err() == nil, countWait, hurriedCountWait))
	return ended
}

// insists reports whether each call is to wait for its whole worst case, since a lesser limit may be what ended the last attempt.
func (t *attempt) insists() bool { return t.recorder.interrupted }

// diverted hears from an agent whose calls the gateway may have booked already.
type diverted struct {
	agent.Observer
	t *attempt
}

// Spend then takes only the count of calls, since the agent knows which were its turns.
func (d diverted) Spend(s agent.Spend) {
	if !d.t.gateway.Used() {
		d.Observer.Spend(s)
		return
	}
	if s.Usage.Calls == 0 {
		return
	}
	d.t.recorder.spend(agent.Spend{Model: s.Model, Usage: api.Usage{Calls: s.Usage.Calls}})
	d.t.OnSpend(d.t.Task, s.Model, api.Usage{Calls: s.Usage.Calls})
	if !s.Final {
		_ = d.t.stopAtLimit()
	}
}

// stopAtLimit leaves money to the gateway, and the last of the calls to the backend.
func (t *attempt) stopAtLimit() error {
	used, allowance := t.recorder.progress().Used, t.Allowance
	used.Calls, allowance.Cost = used.Calls-1, math.MaxInt64
	if limit := policy.Exceeded(used, allowance, t.Task.Role.Limits); limit != nil {
		t.stop(limit)
	}
	return context.Cause(t.running)
}

// till implements [gateway.Account].
type till struct{ *attempt }

func (t till) Hold(ctx context.Context, want, most api.Money) (api.Money, func(), error) {
	if err := t.stopAtLimit(); err != nil {
		return 0, nil, err
	}
	if t.insists() {
		want = most
	}
	defer t.watchdog.excuse()()
	t.purse.mu.Lock()
	atHand := t.room()
	t.purse.mu.Unlock()
	return t.Reserve(ctx, max(want, min(most, atHand)))
}

func (t till) Post(e gateway.Entry) {
	t.recorder.post(e)
	if e.Spent.Usage != (api.Usage{}) {
		t.OnSpend(t.Task, e.Spent.Model, e.Spent.Usage)
	}
	go func() { _ = t.store() }() // The next tick tries again, and says so.
}

// Secure waits until the checkpoint covers the open calls, and was stored while the attempt could
// not yet count as lost. Whoever reads it after that loss has then missed no call.
func (t till) Secure(ctx context.Context) error {
	defer t.watchdog.excuse()()
	defer t.unsecured.Store(nil)
	gaveUp := retry.Every(tick).While(ctx, func() bool {
		var err error
		if !t.recorder.secure() {
			err = t.store()
		}
		if err != nil {
			t.unsecured.Store(new(api.Clip("the store: "+err.Error(), api.ReasonBytes)))
		}
		return (err != nil || !t.live()) && t.running.Err() == nil
	})
	return cmp.Or(context.Cause(t.running), gaveUp)
}

func (t till) store() error {
	err := t.recorder.flush(store.Hurry(context.WithoutCancel(t.running)))
	if errors.Is(err, store.ErrSuperseded) {
		t.stop(err)
	}
	return err
}

func (t *attempt) vouch(at time.Time) { t.vouched.Store(&at) }

// live is false from when a worker thaws, or its machine wakes, until its next heartbeat is answered.
func (t *attempt) live() bool { return clock.Since(*t.vouched.Load()) < vouchedFor }

func (t till) Exhausted() { t.stop(policy.OutOfMoney()) }

func (t till) Note(text string) { t.Event(api.Event{Kind: api.EventNote, Text: text}) }
