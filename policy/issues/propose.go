package issues

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

const (
	// claimWindow is how long a claimant has to reach the lock of its candidate.
	claimWindow = 20 * time.Second
	// seatWindow is longer, so that the lock's word reaches the board before the
	// seat can be reserved again.
	seatWindow = 30 * time.Second
	// repeatWindow is how much longer a claimant that lost the engine may ask again.
	repeatWindow = 10 * time.Minute
)

// Propose names the issue whose lock a claimant should try, and decides nothing
// about who gets it. apply reserves the claimant's seat for that try, which is
// what holds a seat to one issue at a time.
func Propose(b *api.Board, p api.Proposal, now time.Time) (apply func() api.Candidate, _ *api.Error) {
	p, err := seated(b, p)
	if err != nil {
		return nil, err
	}
	candidate, err := candidateFor(b, p, now)
	if err != nil {
		return nil, err
	}
	return func() api.Candidate {
		replaced := candidate.Reason == "" || undecided(b, p) == nil
		b.Reserved = slices.DeleteFunc(b.Reserved, func(r api.Reservation) bool {
			return replaced && r.Request == p.Request || now.After(r.Until.Add(repeatWindow))
		})
		if c := candidate.Card; candidate.Reason == "" {
			b.Reserved = append(b.Reserved, api.Reservation{Request: p.Request, Seat: p.By.Name(), Issue: c.ID, Token: c.Token, Until: now.Add(seatWindow)})
		}
		return candidate
	}, nil
}

// seated gives a member's proposal the name and the role that the board has for it.
func seated(b *api.Board, p api.Proposal) (api.Proposal, *api.Error) {
	if p.By.Member == "" {
		return p, nil
	}
	m, err := Member(b.Config, p.By.Member)
	if err == nil {
		p.By.Member, p.By.Role, p.Reviews = m.Name, m.Role, m.Reviews
	}
	return p, err
}

// SpokenFor returns the issues that a woken task's proposal should skip, because others were woken
// for them. To take one would leave its own to wake one task more. It returns nil where that
// would not change the answer, or would leave the task with nothing as urgent.
func SpokenFor(b *api.Board, p api.Proposal, now time.Time) []int {
	own := autoIndex(b, p.By.Task)
	if p.Issue != 0 || own < 0 || b.AutoTasks[own].Issue == 0 || undecided(b, p) != nil {
		return nil
	}
	p, _ = seated(b, p) // Propose refuses an unknown member.
	theirs := lo.FilterMap(b.AutoTasks, func(j api.AutoTask, i int) (int, bool) {
		c := live(b, j.Issue)
		return j.Issue, i != own && c != nil && onItsWay(j, c)
	})
	if len(theirs) == 0 {
		return nil
	}
	usual, _ := choose(b, p, now)
	if usual.Reason != "" || !slices.Contains(theirs, usual.Card.ID) {
		return nil
	}
	p.Skip = slices.Concat(p.Skip, theirs)
	other, _ := choose(b, p, now)
	return lo.Ternary(other.Reason == "" && other.Card.Priority == usual.Card.Priority, theirs, nil)
}

// Foresee answers the proposal that a dispatched task is about to make, or returns nil if it has
// no candidate. That needs no reservation: the task is a seat of its own, and bids for one issue only.
func Foresee(b *api.Board, p api.Proposal, now time.Time) *api.Candidate {
	candidate, err := candidateFor(b, p, now)
	if err != nil || candidate.Reason != "" {
		return nil
	}
	return &candidate
}

func candidateFor(b *api.Board, p api.Proposal, now time.Time) (api.Candidate, *api.Error) {
	candidate, err := choose(b, p, now)
	candidate.Board, candidate.Holder, candidate.Deadline = b.Key, p.By.Holder, now.Add(claimWindow)
	return candidate, err
}

// undecided returns the card that a request was named before, if its bid for that
// card may have been granted without the board's knowing yet.
func undecided(b *api.Board, p api.Proposal) *api.Card {
	for _, r := range b.Reserved {
		if c := live(b, r.Issue); r.Request == p.Request && c != nil && c.Token == r.Token && !slices.Contains(p.Skip, c.ID) {
			return c
		}
	}
	return nil
}

func none(reason api.ClaimReason, format string, args ...any) api.Candidate {
	return api.Candidate{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func choose(b *api.Board, p api.Proposal, now time.Time) (api.Candidate, *api.Error) {
	if p.Issue != 0 {
		if err := eligible(b, p); err != nil {
			return api.Candidate{}, err
		}
	}
	if busy, ok := occupied(b, p, now); ok {
		return busy, nil
	}
	if p.Issue != 0 {
		return named(b, p, now)
	}
	if c := undecided(b, p); c != nil {
		return api.Candidate{Card: new(*c)}, nil // Any other could be the seat's second.
	}

	cards := slices.DeleteFunc(ready(b, now), func(c *api.Card) bool {
		return !suits(c, p.By.Holder, p.Reviews) || slices.Contains(p.Skip, c.ID) || !within(b, c, p.By.Scope)
	})
	// Claimants that arrive together get different candidates while there are any.
	c := first(cards, func(c *api.Card) bool { return !proposed(b, c.ID, p.Request, now) })
	if c == nil {
		c = first(cards, func(*api.Card) bool { return true })
	}
	switch {
	case c != nil:
		return api.Candidate{Card: new(*c)}, nil
	case len(p.Skip) > 0:
		return none(api.ReasonTaken, "others claimed every ready issue first"), nil
	}
	return none(api.ReasonEmpty, "no issue is ready for the role %s", p.By.Role), nil
}

// suits reports whether a ready card is in a claimant's queue. A member takes
// only what names its role; a task with no seat takes what names none, too.
func suits(c *api.Card, h api.Holder, reviews bool) bool {
	switch {
	case c.Status == api.IssueInReview:
		return reviews && !strings.EqualFold(c.WorkedBy, h.Role)
	case c.Assignee != "":
		return c.Assignee == h.Member
	}
	return inRole(c, h) && (c.Role != "" || h.Member == "")
}

func inRole(c *api.Card, h api.Holder) bool { return c.Role == "" || strings.EqualFold(c.Role, h.Role) }

// eligible refuses a named issue that the claimant could never have.
func eligible(b *api.Board, p api.Proposal) *api.Error {
	c, err := writable(b, p.By, p.Issue)
	switch {
	case err != nil || p.Bound || c.Holder.Is(p.By.Holder) || c.Status == api.IssueInReview && p.Reviews:
		return err
	case !inRole(c, p.By.Holder):
		return notInRole(p.By.Name(), p.By.Role, c)
	case c.Assignee != "" && c.Assignee != p.By.Member:
		return api.Errorf(api.CodeNotAllowed, "issue %d is assigned to %s", c.ID, c.Assignee).Allowing([]string{c.Assignee})
	}
	return nil
}

// occupied answers a claimant whose seat has work. The answer has the card if the
// claimant itself holds it, for a task that has forgotten that it does.
func occupied(b *api.Board, p api.Proposal, now time.Time) (api.Candidate, bool) {
	seat := p.By.Name()
	if c := holding(b, p.By.Holder); c != nil {
		busy := none(api.ReasonWIP, "%s already holds issue %d; finish or release it first", seat, c.ID)
		if c.Holder.Is(p.By.Holder) {
			busy.Card = new(*c)
		}
		return busy, true
	}
	if atWork(b, seat, p.By.Task) {
		return none(api.ReasonWIP, "%s is in the middle of a task", seat), true
	}
	if first, ok := awaited(b, p.By.Holder); ok {
		return none(api.ReasonWIP, "%s is about to go on with task %s", seat, first.Task), true
	}
	if claiming(b, seat, p.Request, now) {
		return none(api.ReasonWIP, "another claim by %s is under way", seat), true
	}
	return api.Candidate{}, false
}

// claiming reports whether a seat is reserved, for other than one request.
func claiming(b *api.Board, seat, except string, now time.Time) bool {
	return slices.ContainsFunc(b.Reserved, func(r api.Reservation) bool { return r.Seat == seat && r.Request != except && now.Before(r.Until) })
}

// holding returns the issue that takes up a claimant's seat. A shelved one does so only for its own task.
func holding(b *api.Board, by api.Holder) *api.Card {
	for i := range b.Cards {
		if c := &b.Cards[i]; c.Holder.Name() == by.Name() && !c.Status.Closed() && (!c.Shelved || c.Holder.Is(by)) {
			return c
		}
	}
	return nil
}

func proposed(b *api.Board, issue int, except string, now time.Time) bool {
	return slices.ContainsFunc(b.Reserved, func(r api.Reservation) bool { return r.Issue == issue && r.Request != except && now.Before(r.Until) })
}

func named(b *api.Board, p api.Proposal, now time.Time) (api.Candidate, *api.Error) {
	c := live(b, p.Issue)
	dependency, waits := openDependency(b, c)
	switch {
	case held(c):
		return none(api.ReasonTaken, "%s", taken(c).Message), nil
	case c.Returning && c.Author.Task != p.By.Task:
		return none(api.ReasonTaken, "issue %d is going back to its author, task %s", c.ID, c.Author.Task), nil
	case len(p.Skip) > 0:
		return none(api.ReasonTaken, "someone else claimed issue %d first", c.ID), nil
	case c.Status != api.IssueOpen && (!awaitsReview(c) || !p.Reviews):
		return none(api.ReasonEmpty, "issue %d is %s", c.ID, c.Status), nil
	case waits:
		return none(api.ReasonEmpty, "issue %d waits for issue %d", c.ID, dependency), nil
	case c.RetryAt.After(now) && !p.Bound:
		return none(api.ReasonEmpty, "issue %d is not offered before %s", c.ID, c.RetryAt.UTC().Format(time.RFC3339)), nil
	case len(openChildren(b, c.ID)) > 0:
		return none(api.ReasonEmpty, "issue %d has open children, and completes when they have", c.ID), nil
	}
	return api.Candidate{Card: new(*c)}, nil
}
