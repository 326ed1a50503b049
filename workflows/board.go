package workflows

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	"go.temporal.io/sdk/workflow"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
	"github.com/baton/baton/policy/issues"
)

// settleDelay lets Temporal's list of running tasks catch up with one that has
// just started or ended, before the board asks it whether the project is idle.
const settleDelay = 300 * time.Millisecond

// relockEvery is how soon the board finds out that the lock of a held issue was terminated.
const relockEvery = 5 * time.Minute

// board is one run of a Board workflow.
type board struct {
	api.Board
	// busy is set while the cards are on their way to or from the store.
	busy    bool
	changed workflow.Channel
	// errands holds what the board's coroutines are doing, so that nothing is
	// started twice. It is only looked up, never ranged over.
	errands map[string]bool

	due, survey, relock alarm
	unsettled           bool // something has happened since the last survey
	idle                bool // as the last survey found
	baseline            int  // the size of this run's history once the cards were loaded

	traffic
	// work is the context of the errands that the next run would start again.
	work    workflow.Context
	halt    workflow.CancelFunc
	leaving bool // the run takes no more Updates
}

// runBoard is the Board workflow. Changes and timers wake it; with no task under
// way and no issue held or resting it has no timer at all.
func runBoard(ctx workflow.Context, in api.Board) error {
	b := &board{Board: in, changed: workflow.NewBufferedChannel(ctx, 1), errands: map[string]bool{}, unsettled: true}
	b.busy = len(b.Pages)+len(b.Holdings)+len(b.Ends)+len(b.Seats) > 0
	if b.Key == "" {
		run := workflow.GetInfo(ctx).OriginalRunID // which a reset keeps
		b.Key = api.SafeName(b.Project) + "-" + lo.Substring(run, -6, 6)
	}
	b.work, b.halt = workflow.WithCancel(ctx)
	if err := b.serve(ctx); err != nil {
		return err
	}
	if err := b.loadCards(ctx); err != nil {
		return err
	}
	for ctx.Err() == nil {
		selector := b.listen(ctx)
		if !selector.HasPending() {
			if !b.outgrown(ctx) {
				b.act(b.work)
			} else if len(b.errands) == 0 {
				return b.continueAsNew(ctx)
			}
			b.setAlarms(ctx, selector)
		}
		selector.AddReceive(ctx.Done(), func(workflow.ReceiveChannel, bool) {})
		selector.Select(ctx)
	}
	return ctx.Err()
}

func (b *board) listen(ctx workflow.Context) workflow.Selector {
	selector := workflow.NewSelector(ctx)
	onSignal(ctx, selector, api.HeldSignal, func(h api.Holding) { b.held(ctx, h) })
	onSignal(ctx, selector, api.EndedSignal, func(end api.TaskEnd) { b.ended(ctx, end) })
	onSignal(ctx, selector, api.SeatSignal, func(news api.SeatNews) { b.heardSeat(ctx, news) })
	selector.AddReceive(b.changed, func(c workflow.ReceiveChannel, _ bool) { c.ReceiveAsync(nil) })
	return selector
}

func (b *board) held(ctx workflow.Context, h api.Holding) {
	b.signals++
	b.unsettled = true
	if !issues.Held(&b.Board, h, workflow.Now(ctx)) && issues.Find(&b.Board, h.Issue) == nil {
		// The issue was closed before this lock began.
		b.errand(ctx, "close "+api.LockID(b.Key, h.Issue), func(ctx workflow.Context) { b.signalLock(ctx, h.Issue, api.CloseSignal, "") })
	}
}

func (b *board) ended(ctx workflow.Context, end api.TaskEnd) {
	b.signals++
	b.unsettled = true
	if c := issues.Ended(&b.Board, end, workflow.Now(ctx)); c != nil {
		issue, bid := c.ID, api.Bid{Request: fmt.Sprintf("end of %s/%d", end.Task, c.Token), Holder: c.Holder, Token: c.Token, Release: &api.Release{End: &end}}
		b.errand(ctx, bid.Request, func(ctx workflow.Context) {
			if !b.signalLock(ctx, issue, api.ReleaseSignal, bid) {
				// Somebody has terminated the lock. The next one starts from this card.
				issues.Held(&b.Board, api.Holding{Issue: issue, Token: bid.Token + 1, Release: bid.Release}, workflow.Now(ctx))
			}
		})
	}
}

// signalLock reports false if the lock has ended.
func (b *board) signalLock(ctx workflow.Context, issue int, name string, arg any) bool {
	return workflow.SignalExternalWorkflow(ctx, api.LockID(b.Key, issue), "", name, arg).Get(ctx, nil) == nil
}

// errand runs do beside the main loop, unless one of that name is running.
func (b *board) errand(ctx workflow.Context, name string, do func(workflow.Context)) {
	if b.errands[name] {
		return
	}
	b.errands[name] = true
	workflow.Go(ctx, func(ctx workflow.Context) {
		do(ctx)
		delete(b.errands, name)
		b.changed.SendAsync(true)
	})
}

// act starts whatever the state calls for. All of it is safe to start again in
// the next run.
func (b *board) act(ctx workflow.Context) {
	for _, news := range issues.Reseat(&b.Board, workflow.Now(ctx)) {
		b.seat(ctx, news)
	}
	issues.Dispatch(&b.Board, b.idle && !b.unsettled, workflow.Now(ctx))
	b.idle = false
	for _, auto := range b.AutoTasks {
		if auto.Unlaunched {
			b.errand(ctx, "launch "+auto.Task, func(ctx workflow.Context) { b.launch(ctx, auto) })
		}
	}
	for _, card := range issues.Unsent(&b.Board, maxSubmissions) {
		b.errand(ctx, fmt.Sprint("submit ", card.ID), func(ctx workflow.Context) { b.submit(ctx, card) })
	}
	if event, told := issues.Untold(&b.Board, workflow.Now(ctx)); event != nil {
		b.errand(ctx, "notify", func(ctx workflow.Context) {
			if runNotice(ctx, *event) == nil || !b.leaving { // Else the next run tells it.
				told()
			}
		})
	}
	if closed := issues.Closed(&b.Board, issues.PageCards); len(closed) > 0 {
		b.errand(ctx, "archive", func(ctx workflow.Context) { b.archive(ctx, closed) })
	}
}

func (b *board) launch(ctx workflow.Context, auto api.AutoTask) {
	in := api.Launch{Project: b.Project, Auto: auto}
	if auto.PreClaim {
		in.Candidate = issues.Foresee(&b.Board, policy.PreClaim(auto), workflow.Now(ctx))
	}
	if c := issues.Find(&b.Board, auto.Issue); c != nil && in.Candidate == nil {
		in.Card = &api.Card{ID: c.ID, Title: c.Title, Body: c.Body, Status: c.Status}
	}
	exists, err := call[bool](ctx, api.LaunchActivity, in)
	switch {
	case err != nil && b.leaving: // The next run launches it.
	case err != nil:
		b.ended(ctx, api.TaskEnd{Task: auto.Task, Status: api.StatusFailed, Code: err.Code, Text: api.Inline(api.Title(err.Message))})
	case exists:
		issues.Launched(&b.Board, auto.Task)
	default:
		b.ended(ctx, api.TaskEnd{Task: auto.Task})
	}
}

// maxSubmissions is how many cards are on their way to the landing queue at once.
const maxSubmissions = 20

func (b *board) submit(ctx workflow.Context, card api.Card) {
	_, err := call[struct{}](ctx, api.SubmitActivity, api.Submission{Project: b.Project, Board: b.Key, Land: b.Config.Land, Card: card})
	if err == nil || !b.leaving { // Else the next run submits it.
		issues.Sent(&b.Board, card, err)
	}
}

func (b *board) archive(ctx workflow.Context, cards []api.Card) {
	closing := workflow.NewWaitGroup(ctx)
	for _, c := range cards {
		signal := func(ctx workflow.Context) { b.signalLock(ctx, c.ID, api.CloseSignal, c.ClosedBy) }
		switch {
		case c.Token == 0: // It has no lock.
		case has(ctx, "close-together"):
			closing.Go(ctx, signal)
		default:
			signal(ctx)
		}
	}
	if _, err := call[struct{}](ctx, api.ArchiveActivity, api.Archive{Board: b.Key, Cards: cards}); err == nil {
		issues.Archived(&b.Board, cards)
	}
	closing.Wait(ctx)
}

func (b *board) setAlarms(ctx workflow.Context, selector workflow.Selector) {
	now := workflow.Now(ctx)
	b.due.at(ctx, selector, issues.NextChange(&b.Board, now), func() {})
	b.watchLocks(ctx, selector)

	awaitsIdle := issues.AwaitsIdle(&b.Board, now)
	if b.errands["survey"] || len(b.AutoTasks) == 0 && !awaitsIdle {
		b.survey.clear()
		return
	}
	b.survey.after(ctx, selector, lo.Ternary(awaitsIdle && b.unsettled, settleDelay, checkEvery), func() {
		b.errand(b.work, "survey", b.takeSurvey)
	})
}

// watchLocks keeps a lock running for each held issue, since only that takes it from a dead holder.
func (b *board) watchLocks(ctx workflow.Context, selector workflow.Selector) {
	var next time.Time
	if len(issues.Locked(&b.Board)) > 0 && has(ctx, "relock") {
		// By the clock, or a busy board would put it off with each new run.
		next = lo.CoalesceOrEmpty(b.relock.when, workflow.Now(ctx).Truncate(relockEvery).Add(relockEvery))
	}
	b.relock.at(ctx, selector, next, func() {
		b.errand(b.work, "relock", func(ctx workflow.Context) {
			_, _ = call[struct{}](ctx, api.RelockActivity, api.Relock{Project: b.Project, Board: b.Key, Cards: issues.Locked(&b.Board)}) // It comes round again.
		})
	})
}

// takeSurvey finds the automatic tasks that were terminated, and whether the project is idle.
func (b *board) takeSurvey(ctx workflow.Context) {
	autos := lo.Reject(b.AutoTasks, func(j api.AutoTask, _ int) bool { return j.Unlaunched })
	survey := api.Survey{Tasks: lo.Map(autos, func(j api.AutoTask, _ int) string { return j.Task })}
	if issues.AwaitsIdle(&b.Board, workflow.Now(ctx)) {
		survey.Project = b.Project
	}
	b.unsettled = false
	found, _ := call[api.Surveyed](ctx, api.SurveyActivity, survey) // A failed survey is taken again.
	b.idle = found.Idle
	for _, end := range found.Ends {
		if slices.ContainsFunc(autos, func(j api.AutoTask) bool { return j.Task == end.Task && over(end, j.Since, workflow.Now(ctx)) }) {
			b.ended(ctx, end)
		}
	}
}
