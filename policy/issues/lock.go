package issues

import (
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// rememberedVerdicts is how many verdicts a lock keeps. A bid that comes again
// after its verdict is forgotten is refused, because its token is old by then.
const rememberedVerdicts = 200

// Verdict returns a lock's answer to a request, or nil if it has none yet.
func Verdict(l *api.Lock, request string) *api.Verdict {
	if v, ok := lo.Find(l.Verdicts, func(v api.Verdict) bool { return v.Request == request }); ok {
		return &v
	} else if l.Closed {
		return &api.Verdict{Request: request, Holding: api.Holding{Issue: l.Issue, Token: l.Token}}
	}
	return nil
}

// Claim is the compare-and-set that gives an issue one owner. The token shows
// that nothing has happened to the issue since the board found it ready.
func Claim(l *api.Lock, bid api.Bid, now time.Time) {
	free := l.Holder.Name() == "" && l.Token == bid.Token
	late := now.After(bid.Deadline)
	answer(l, bid, free && !late && bid.Holder.Name() != "", free && late, func() {
		l.Holding, l.Since = api.Holding{Issue: l.Issue, Token: l.Token + 1, Holder: bid.Holder}, now
	})
}

// Release ends a claim, if the bid is its holder's.
func Release(l *api.Lock, bid api.Bid) {
	answer(l, bid, holds(l, bid), false, func() { Revoke(l, lo.FromPtr(bid.Release)) })
}

// Renew starts a holder's lease again.
func Renew(l *api.Lock, bid api.Bid, now time.Time) {
	answer(l, bid, holds(l, bid), false, func() { l.Since = now })
}

// Revoke ends a claim on the lock's own authority.
func Revoke(l *api.Lock, r api.Release) {
	l.Holding = api.Holding{Issue: l.Issue, Token: l.Token + 1, Release: &r}
}

func holds(l *api.Lock, bid api.Bid) bool { return l.Holder.Is(bid.Holder) && l.Token == bid.Token }

// answer gives each request one verdict, however often it is sent.
func answer(l *api.Lock, bid api.Bid, granted, late bool, grant func()) {
	if Verdict(l, bid.Request) != nil {
		return
	}
	if granted {
		grant()
	}
	v := api.Verdict{Request: bid.Request, Granted: granted, Late: late, Holding: l.Holding}
	if !granted {
		v.Release = nil
	}
	l.Verdicts = lo.Subset(append(l.Verdicts, v), -rememberedVerdicts, rememberedVerdicts)
}
