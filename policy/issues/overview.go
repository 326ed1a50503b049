package issues

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

const (
	// PageCards is how many cards fit one payload, whatever is on them.
	PageCards = 250
	// AgentBoardChars is the most of an agent's context that a board takes.
	AgentBoardChars = 4000
	topCards        = 100
)

// Page returns the cards that a filter selects.
func Page(b *api.Board, f api.CardFilter) api.CardPage {
	page := api.CardPage{Board: b.Key, Digest: b.Config.Digest, Last: b.Last, Cards: []api.Card{}}
	for _, id := range f.IDs {
		if c := Find(b, id); c != nil {
			page.Cards = append(page.Cards, *c)
		}
	}
	if f.IDs == nil {
		i, _ := slices.BinarySearchFunc(b.Cards, f.After+1, func(c api.Card, id int) int { return cmp.Compare(c.ID, id) })
		page.Cards, page.More = append(page.Cards, lo.Subset(b.Cards[i:], 0, PageCards)...), len(b.Cards)-i > PageCards
	}
	return page
}

// Overview sums a board up.
func Overview(b *api.Board, now time.Time) api.Overview {
	o := api.Overview{Config: b.Config, AutoTasks: b.AutoTasks, Spent: spentOn(b, now), Estimated: b.Estimated && spentOn(b, now) > 0}
	o.Doing = lo.SliceToMap(b.Config.Members, func(m api.Member) (string, api.Occupation) { return m.Name, occupation(b, m.Name) })
	var cards []*api.Card
	for i := range b.Cards {
		if c := &b.Cards[i]; !c.Status.Closed() {
			cards = append(cards, c)
		}
	}
	for _, c := range cards {
		if c.Status == api.IssueOpen && c.Role != "" {
			o.Queues = enqueue(o.Queues, c.Role, c)
		} else if awaitsReview(c) && !held(c) {
			for _, role := range reviewers(b.Config, c) {
				o.Reviews = enqueue(o.Reviews, role, c)
			}
		}
	}

	rank := map[api.IssueStatus]int{api.IssueBlocked: 1, api.IssueClaimed: 2, api.IssueInReview: 3, api.IssueLanding: 4, api.IssueOpen: 5}
	slices.SortFunc(cards, func(a, b *api.Card) int { return cmp.Or(rank[a.Status]-rank[b.Status], queueOrder(a, b)) })
	o.Open, o.Top = len(cards), lo.FromSlicePtr(lo.Subset(cards, 0, topCards))

	if o.Spent >= b.Config.DailyBudget {
		o.Waiting = append(o.Waiting, BudgetSpent(b.Config))
	}
	o.Waiting = append(o.Waiting, awayLines(b, now)...)
	for _, a := range b.Armed {
		if a.Generation > b.Config.MaxGenerations {
			o.Stalls = append(o.Stalls, fmt.Sprintf("The role %s is not started until a person changes the board: agents have made the last %d changes in a row.", a.Role, a.Generation))
		}
	}
	if kept := lo.Filter(cards, func(c *api.Card, _ int) bool {
		return c.Status == api.IssueLanding && c.Landing.Status == api.LandingHeld
	}); len(kept) > 0 {
		o.Waiting = append(o.Waiting, fmt.Sprintf("The work on %d of the issues is held, such as #%d: %s", len(kept), kept[0].ID, kept[0].Landing.Reason))
	}
	if stranded := lo.Filter(cards, func(c *api.Card, _ int) bool { return c.Status == api.IssueOpen && c.Role != "" && !served(b, c) }); len(stranded) > 0 {
		o.Stalls = append(o.Stalls, fmt.Sprintf("Nobody takes %d of the open issues, such as #%d: no member has the role %s, and no dispatcher of it fits the issue's labels.",
			len(stranded), stranded[0].ID, stranded[0].Role))
	}
	o.Waiting = append(o.Waiting, o.Stalls...)
	o.Unrouted = lo.FilterMap(o.Top, func(c api.Card, _ int) (int, bool) { return c.ID, unrouted(b, &c) })
	return o
}

func enqueue(queues []api.Queue, role string, c *api.Card) []api.Queue {
	since := cmp.Or(c.Since, c.Created)
	i := slices.IndexFunc(queues, func(q api.Queue) bool { return strings.EqualFold(q.Role, role) })
	if i < 0 {
		i, queues = len(queues), append(queues, api.Queue{Role: role, Oldest: since})
	}
	queues[i].Depth++
	queues[i].Oldest = lo.Earliest(queues[i].Oldest, since)
	return queues
}

// reviewers lists the roles that could review a card.
func reviewers(config api.BoardConfig, c *api.Card) (roles []string) {
	for _, m := range config.Members {
		if Reviewed(c, []api.Member{m}, nil) {
			roles = append(roles, m.Role)
		}
	}
	for _, d := range config.Dispatchers {
		if Reviewed(c, nil, []api.Dispatcher{d}) {
			roles = append(roles, d.Role)
		}
	}
	return lo.UniqBy(roles, strings.ToLower)
}

// unrouted reports whether nothing is started for a card because it names no role. A
// parent needs none, since it waits for its children.
func unrouted(b *api.Board, c *api.Card) bool {
	return c.Status == api.IssueOpen && c.Role == "" && c.Assignee == "" && c.KeptFor == "" && !c.Returning &&
		!slices.ContainsFunc(b.Config.Dispatchers, func(d api.Dispatcher) bool { return d.Trigger == api.TriggerOpen && labelled(c, d.Label) }) &&
		len(openChildren(b, c.ID)) == 0
}

// served reports whether anyone would be offered an open card that names a role.
func served(b *api.Board, c *api.Card) bool {
	return slices.ContainsFunc(b.Config.Members, func(m api.Member) bool { return strings.EqualFold(m.Role, c.Role) }) ||
		slices.ContainsFunc(b.Config.Dispatchers, func(d api.Dispatcher) bool {
			return d.Trigger == api.TriggerOpen && strings.EqualFold(d.Role, c.Role) && labelled(c, d.Label)
		})
}

// Render returns an overview as text of at most limit bytes: a line for each
// role that has a queue, and then as many cards as fit.
func Render(o api.Overview, now time.Time, limit int) string {
	lines := slices.Clone(o.Waiting)
	for _, q := range o.Queues {
		lines = append(lines, fmt.Sprintf("%s: %d waiting, oldest %s", q.Role, q.Depth, age(now.Sub(q.Oldest))))
	}
	heading := len(lines)
	for _, c := range o.Top {
		who := cmp.Or(c.Holder.Name(), c.Assignee, c.Role, "unassigned")
		lines = append(lines, fmt.Sprintf("#%d %s [%s %s] %s", c.ID, who, c.Status, age(now.Sub(c.Created)), c.Title))
	}

	const footer = len("and 10000 more issues\n")
	var b strings.Builder
	shown := 0
	for i, line := range lines {
		if b.Len()+len(line)+1 > limit-footer {
			break
		}
		b.WriteString(line + "\n")
		shown = max(0, i+1-heading)
	}
	if o.Open > shown {
		fmt.Fprintf(&b, "and %d more issues\n", o.Open-shown)
	}
	return cmp.Or(b.String(), "The board has no open issues.\n")
}

func age(d time.Duration) string {
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if d >= unit.size {
			return fmt.Sprint(int(d/unit.size), unit.name)
		}
	}
	return fmt.Sprint(int(max(d, 0).Seconds()), "s")
}
