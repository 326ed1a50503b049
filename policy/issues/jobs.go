package issues

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// maxJobs bounds automatic tasks that cost no money, and so a board's state.
const maxJobs = 1000

func day(now time.Time) string { return now.UTC().Format(time.DateOnly) }

func spentOn(b *api.Board, now time.Time) api.Money { return lo.Ternary(b.Day == day(now), b.Spent, 0) }

func left(b *api.Board, now time.Time) api.Money {
	return b.Config.DailyBudget - spentOn(b, now) - lo.SumBy(b.Jobs, func(j api.Job) api.Money { return j.Budget })
}

// affordable returns the budget that a new job can have. It gets less than it
// wants only when no other job is left that could give money back.
func affordable(b *api.Board, want api.Money, now time.Time) api.Money {
	if len(b.Jobs) >= maxJobs || len(b.Jobs) > 0 && left(b, now) < want {
		return 0
	}
	return max(0, min(want, left(b, now)))
}

func jobIndex(b *api.Board, task string) int {
	return slices.IndexFunc(b.Jobs, func(j api.Job) bool { return j.Task == task })
}

// Reserve decides a task that a listener or an automatic task is about to start.
// apply returns the job, whose budget may be less than was asked for.
func Reserve(b *api.Board, job api.Job, now time.Time) (apply func() api.Job, _ *api.Error) {
	if i := jobIndex(b, job.Task); i >= 0 {
		return func() api.Job { return b.Jobs[i] }, nil
	}
	budget := affordable(b, job.Budget, now)
	if budget <= 0 {
		return nil, api.Errorf(api.CodeOverBudget, "%s of the daily_budget of %s is free, and the task needs %s; it can start when others end, tomorrow, or when a person raises it",
			max(0, left(b, now)), b.Config.DailyBudget, job.Budget)
	}
	return func() api.Job {
		job := api.Job{Task: job.Task, Budget: budget, Listener: job.Listener, Since: now}
		b.Jobs = append(b.Jobs, job)
		return job
	}, nil
}

// Launched records that a job's task exists.
func Launched(b *api.Board, task string) {
	if i := jobIndex(b, task); i >= 0 {
		b.Jobs[i].Unlaunched = false
	}
}

// untouched reports whether a card is still as it was when it was offered to a job.
// A reviewer may decide an issue without claiming it.
func untouched(c *api.Card, job api.Job) bool {
	return c.Token == job.Token && c.Status == job.Offered && !c.Approved
}

// Ended books the end of any task of the project. It returns the card that the
// task still holds, whose lock has to be told, or nil.
func Ended(b *api.Board, end api.TaskEnd, now time.Time) (holds *api.Card) {
	if i := jobIndex(b, end.Task); i >= 0 {
		job := b.Jobs[i]
		b.Jobs = slices.Delete(b.Jobs, i, i+1)
		b.Spent, b.Day = spentOn(b, now)+end.Cost, day(now)
		// Unless this counted, an agent that never claims would be started for ever.
		if c := live(b, job.Issue); c != nil && !job.Claimed && untouched(c, job) {
			setBack(c, end, fmt.Sprintf("Task %s was started for it, and ended without claiming it. %s", end.Task, end.Text.Preview), now)
		}
	}
	b.Reserved = slices.DeleteFunc(b.Reserved, func(r api.Reservation) bool { return r.Seat == end.Task })
	for i := range b.Cards {
		if c := &b.Cards[i]; c.KeptFor == end.Task && hasChildren(b, c) {
			if c.Unfinished = end.Unfinished; c.Unfinished {
				c.Note = note(fmt.Sprintf("Task %s ended %s while it was adding child issues, so some may be missing.", end.Task, end.Status))
			}
		}
	}
	unkeep(b, func(c *api.Card) bool { return c.KeptFor == end.Task })
	for i := range b.Cards {
		if c := &b.Cards[i]; c.Holder.Task == end.Task && !c.Status.Closed() {
			holds = c
		}
	}
	return holds
}
