package gateway

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/clock"
	"github.com/baton/baton/internal/prices"
)

// An Account is the money of one attempt. Its methods may be called concurrently.
type Account interface {
	// Hold sets money aside for a call until it is released. It waits for as much as want, if
	// that can be had at all, and takes up to most if that is at hand. It fails if the agent
	// is being stopped.
	Hold(ctx context.Context, want, most api.Money) (held api.Money, release func(), err error)
	// Post applies an entry as one change. It does not block.
	Post(Entry)
	// Secure returns once what the open calls may cost would be known to a later attempt.
	// It fails if the agent is being stopped.
	Secure(ctx context.Context) error
	// Exhausted says that there is no money for a call which the agent needs.
	Exhausted()
	// Note tells the task's owner something.
	Note(text string)
}

// An Entry is a change to an [Account].
type Entry struct {
	Spent Charge
	// Open has every call under way, as it is to be charged if no more is heard of it.
	Open []Charge
	// Counted is what the provider has counted of them so far.
	Counted api.Usage
	// Next is what to secure now, so that the next call need not wait for that.
	Next api.Money
	// Overrun is that of the open calls, and no less than the next one is likely to have.
	Overrun Overrun
}

// An Overrun is what more a stream can cost, and how fast, if the provider never sees its reader go.
type Overrun struct{ Most, PerSecond api.Money }

// Max returns the least overrun that covers both.
func (o Overrun) Max(p Overrun) Overrun {
	return Overrun{max(o.Most, p.Most), max(o.PerSecond, p.PerSecond)}
}

// A Charge is usage of one model. It counts no calls.
type Charge struct {
	Model string
	Usage api.Usage
}

// A provider stops a stream when its reader is gone. These bound what it can have made by then, unseen.
const (
	tokensPerSecond = 200
	tokensInTransit = 2048
)

var errNoMoney = errors.New("there is no money for the call")

// A call is a request that has been admitted. The gateway's lock guards what changes.
type call struct {
	quote
	limits  limits
	release func()
	// short is set if the answer has less room than is ample, for lack of money.
	short bool
	began time.Time

	heard  report
	booked api.Usage
	// adrift is set if the provider may not know that the call has ended.
	adrift bool
}

// admit holds the money for a request's worst case, and cuts the request down to what there is.
// Before it does that, it has the provider count a prompt whose bound may be all that is in the way.
func (g *Gateway) admit(ctx context.Context, q *quote, count func() int64) (*call, error) {
	ample := q.ample()
	g.mu.Lock()
	if g.ending == Cut || g.ending == Starved {
		ample.output = q.most.output
	}
	g.mu.Unlock()
	held, release, err := g.account.Hold(ctx, q.worst(ample), q.worst(q.most))
	if err != nil {
		return nil, err
	}
	if held < q.worst(ample) && q.loose() && !q.opaque {
		if n := count(); n > 0 && inputOf(n).atMost < q.atMost {
			q.input = inputOf(n)
		}
	}
	limits, fits := q.fit(held)
	if !fits {
		release()
		return nil, errNoMoney
	}
	c := &call{quote: *q, limits: limits, release: release, short: limits.output < ample.output, began: time.Now()}
	g.mu.Lock()
	g.open, g.used, g.ending = append(g.open, c), true, Whole
	g.next = max(g.next*3/4, c.worst(limits.inTransit())*3/2)
	g.overrun = g.overrun.Max(c.overrun())
	g.post(Charge{})
	g.mu.Unlock()
	if err := g.account.Secure(ctx); err != nil {
		g.finish(c, false)
		return nil, err
	}
	return c, nil
}

// overrun is what [call.unfinished] may leave out.
func (c *call) overrun() Overrun {
	if !c.stream {
		return Overrun{}
	}
	most, unseen := c.worst(c.limits)-c.worst(c.limits.inTransit()), c.limits.output-c.limits.inTransit().output
	return Overrun{most, api.Money(math.Ceil(float64(most) * tokensPerSecond / float64(max(unseen, 1))))}
}

func (l limits) inTransit() limits { return limits{min(l.output, tokensInTransit), l.searches} }

// post needs the lock.
func (g *Gateway) post(spent Charge) {
	e := Entry{Spent: spent, Next: g.next}
	for _, c := range g.open {
		e.Open, e.Counted = append(e.Open, Charge{prices.Name(c.model), c.unfinished()}), e.Counted.Add(c.usage(c.heard.used))
		o := c.overrun()
		e.Overrun = Overrun{e.Overrun.Most + o.Most, e.Overrun.PerSecond + o.PerSecond}
	}
	e.Overrun = e.Overrun.Max(g.overrun)
	g.account.Post(e)
}

// likelyTokens returns the provider's count so far, with a guess at what it has not counted.
func (c *call) likelyTokens() prices.Tokens {
	used := c.heard.used
	switch {
	case c.feeOnly:
		return prices.Tokens{Searches: c.limits.searches}
	case c.heard.counted() && c.heard.ended:
		return used
	case prompt(used) == 0:
		used = c.likely
	}
	used.Output = max(used.Output, min(c.heard.said/bytesPerToken, c.limits.output))
	return used
}

// unfinished returns the charge for a call whose end is never heard. What it probably
// cost is spent, and what more it may have cost is withheld.
func (c *call) unfinished() api.Usage {
	used, l := c.usage(c.likelyTokens()), c.limits
	if c.stream && !c.adrift {
		age := clock.Since(c.began)
		l.output = min(l.output, max(c.heard.said, c.heard.used.Output, int64(age.Seconds())*tokensPerSecond)+tokensInTransit)
	}
	worst := c.worst(l)
	if counted := c.heard.used; prompt(counted) > 0 && l.searches == 0 {
		counted.Output = l.output
		worst = api.Money(math.Ceil(c.cost(counted)))
	}
	used.Withheld = max(0, worst-used.Cost)
	return used
}

// hear takes a report of a call. It books a whole answer at once, so that the agent
// cannot make its next call before the books have this one.
func (g *Gateway) hear(c *call, r report) {
	g.mu.Lock()
	defer g.mu.Unlock()
	first := !c.heard.counted() && r.counted()
	c.heard = c.heard.then(r)
	if c.heard.ended && c.heard.counted() && (r.ended || r.counted()) {
		g.book(c, c.usage(c.heard.used))
	} else if first {
		g.post(Charge{})
	}
}

// finish books a call of which no more will be heard. One that is not billed never began an answer.
func (g *Gateway) finish(c *call, billed bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case !slices.Contains(g.open, c):
	case !billed:
		g.book(c, api.Usage{})
	case c.heard.ended:
		g.book(c, c.usage(c.likelyTokens()))
	default:
		g.book(c, c.unfinished())
	}
}

func (c *call) ending() Ending {
	switch {
	case !c.heard.cut:
		return Whole
	case c.limits.output < c.most.output:
		return lo.Ternary(c.short, Starved, Cut)
	case c.most.output < slices.Min(ceilings): // A side call, such as for a title, wants no more.
		return Whole
	}
	return Overlong
}

// book closes a call with its whole usage. It needs the lock.
func (g *Gateway) book(c *call, used api.Usage) {
	used = used.Max(c.booked) // A count may follow the one that seemed the last.
	more := used
	more.Cost, more.Tokens = used.Cost-c.booked.Cost, used.Tokens-c.booked.Tokens
	if slices.Contains(g.open, c) {
		g.open = lo.Without(g.open, c)
		g.prompts.learn(c.request, c.heard.used)
		g.ending = c.ending()
		defer c.release()
	}
	g.post(Charge{prices.Name(c.model), more})
	c.booked = used
}
