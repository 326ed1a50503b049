package issues

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// keepWindow bounds how long an issue is kept for the task that made it, since a
// task can be terminated without a word.
const keepWindow = 10 * time.Minute

func keep(c *api.Card, by api.Actor, now time.Time) {
	c.KeptFor, c.KeptUntil = by.Task, now.Add(keepWindow)
}

// unkeep frees the cards that are kept and match.
func unkeep(b *api.Board, match func(*api.Card) bool) {
	for i := range b.Cards {
		if c := &b.Cards[i]; c.KeptFor != "" && match(c) {
			c.KeptFor, c.KeptUntil = "", time.Time{}
			completeParent(b, c.ID)
		}
	}
}

// Configure makes a board follow its project's files.
func Configure(b *api.Board, c api.BoardConfig) {
	b.Config, b.Armed = c, nil
	arm(b, "", 0)
}

// arm gives every idle or always dispatcher a change to react to, except the
// one that made it. Of several changes, the nearest to a person counts.
func arm(b *api.Board, except string, generation int) {
	for _, d := range b.Config.Dispatchers {
		if d.Trigger != api.TriggerIdle && d.Trigger != api.TriggerAlways || d.Role == except {
			continue
		}
		if i := armedIndex(b, d.Role); i >= 0 {
			b.Armed[i].Generation = min(b.Armed[i].Generation, generation)
		} else {
			b.Armed = append(b.Armed, api.Armed{Role: d.Role, Generation: generation})
		}
	}
}

func armedIndex(b *api.Board, role string) int {
	return slices.IndexFunc(b.Armed, func(a api.Armed) bool { return a.Role == role })
}

// mayFire returns the change that a dispatcher has to react to, within the bound.
func mayFire(b *api.Board, d api.Dispatcher) (api.Armed, bool) {
	i := armedIndex(b, d.Role)
	if i < 0 || b.Armed[i].Generation > b.Config.MaxGenerations {
		return api.Armed{}, false
	}
	return b.Armed[i], true
}

// AwaitsIdle reports whether a dispatcher would fire if the project were known to be idle.
func AwaitsIdle(b *api.Board, now time.Time) bool {
	return len(b.AutoTasks) == 0 && slices.ContainsFunc(b.Config.Dispatchers, func(d api.Dispatcher) bool {
		_, armed := mayFire(b, d)
		return d.Trigger == api.TriggerIdle && armed && d.Max > 0 && affordable(b, d.Budget, now) > 0
	})
}

// lane is somewhere that a ready issue can go: a member's seat, or a dispatcher's slots.
type lane struct {
	auto api.AutoTask
	free int
	fits func(*api.Card) bool
}

// Dispatch adds an automatic task for everything that should start now. Each ready issue is
// offered once, in the queue's order, to the first lane that has room for it.
func Dispatch(b *api.Board, idle bool, now time.Time) {
	unkeep(b, func(c *api.Card) bool { return !now.Before(c.KeptUntil) })
	dispatchReturns(b, now)
	if lanes := lanes(b, now); len(lanes) > 0 {
		cards := slices.DeleteFunc(ready(b, now), func(c *api.Card) bool {
			return c.KeptFor != "" || !slices.ContainsFunc(lanes, func(l *lane) bool { return l.fits(c) })
		})
		slices.SortFunc(cards, queueOrder)
		for _, c := range cards {
			l, ok := lo.Find(lanes, func(l *lane) bool { return l.free > 0 && l.fits(c) })
			if ok && !offered(b, c) && !proposed(b, c.ID, "", now) {
				auto := l.auto
				auto.Issue, auto.Token, auto.Offered, auto.Generation = c.ID, c.Token, c.Status, c.Generation
				l.free = lo.Ternary(start(b, auto, now), l.free-1, 0)
			}
		}
	}

	for _, d := range b.Config.Dispatchers {
		armed, ok := mayFire(b, d)
		if !ok || running(b, d.Role) >= d.Max || d.Trigger == api.TriggerIdle && (!idle || len(b.AutoTasks) > 0) {
			continue
		}
		if start(b, api.AutoTask{Role: d.Role, Budget: d.Budget, Generation: armed.Generation}, now) {
			b.Armed = lo.Without(b.Armed, armed)
		}
	}
}

func lanes(b *api.Board, now time.Time) (lanes []*lane) {
	for _, m := range b.Config.Members {
		seat := api.Holder{Member: m.Name, Role: m.Role}
		if m.External {
			continue
		}
		if _, busy := occupied(b, api.Proposal{By: api.Actor{Holder: seat}}, now); !busy {
			lanes = append(lanes, &lane{api.AutoTask{Role: m.Role, Member: m.Name, Budget: m.Budget}, 1,
				func(c *api.Card) bool { return suits(c, seat, m.Reviews) }})
		}
	}
	for _, d := range b.Config.Dispatchers {
		status, takesIssues := map[api.Trigger]api.IssueStatus{api.TriggerOpen: api.IssueOpen, api.TriggerReview: api.IssueInReview}[d.Trigger]
		if free := d.Max - running(b, d.Role); takesIssues && free > 0 {
			lanes = append(lanes, &lane{api.AutoTask{Role: d.Role, PreClaim: d.PreClaim, Budget: d.Budget}, free,
				func(c *api.Card) bool {
					return c.Status == status && labelled(c, d.Label) && suits(c, api.Holder{Role: d.Role}, true)
				}})
		}
	}
	return lanes
}

// running counts a dispatcher's tasks that have a seat, or are first in line for one.
func running(b *api.Board, role string) int {
	return lo.CountBy(b.AutoTasks, func(j api.AutoTask) bool { return dispatched(j, role) && j.Seat.State != api.SeatLeft })
}

func dispatched(auto api.AutoTask, role string) bool { return auto.Role == role && auto.Member == "" }

// offered reports whether a task is on its way to claim the card.
func offered(b *api.Board, c *api.Card) bool {
	return slices.ContainsFunc(b.AutoTasks, func(j api.AutoTask) bool { return onItsWay(j, c) })
}

func onItsWay(auto api.AutoTask, c *api.Card) bool {
	return auto.Issue == c.ID && !auto.Claimed && untouched(c, auto)
}

func start(b *api.Board, auto api.AutoTask, now time.Time) bool {
	if auto.Budget = affordable(b, auto.Budget, now); auto.Budget <= 0 {
		return false
	}
	b.Launches++
	name := strings.ReplaceAll(api.Slug(lo.CoalesceOrEmpty(auto.Member, auto.Role)), "_", "-")
	auto.Task = fmt.Sprintf("%.32s-%s-%d", name, lo.Substring(b.Key, -6, 6), b.Launches)
	auto.Since, auto.Unlaunched = now, true
	b.AutoTasks = append(b.AutoTasks, auto)
	return true
}

// NextChange returns when time alone could next make something start, or the zero time.
func NextChange(b *api.Board, now time.Time) (next time.Time) {
	consider := func(t time.Time) {
		if t.After(now) && (next.IsZero() || t.Before(next)) {
			next = t
		}
	}
	for i := range b.Cards {
		consider(b.Cards[i].RetryAt)
		consider(b.Cards[i].KeptUntil)
	}
	for _, r := range b.Reserved {
		consider(r.Until)
	}
	if spentOn(b, now) > 0 {
		consider(now.UTC().Truncate(24 * time.Hour).Add(24 * time.Hour))
	}
	return next
}
