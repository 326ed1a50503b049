package forge

import (
	"bytes"
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/retry"
)

// patience is the longest rate limit that a call sits out. A longer one is the
// caller's to wait for, who can do so without holding a slot.
const patience = 10 * time.Second

// limits keeps a worker within a forge's rate limits, by the rules of GitHub's
// "Best practices for using the REST API".
type limits struct {
	turn   chan struct{} // nil if requests may overlap
	writes *rate.Limiter

	mu      sync.Mutex
	until   time.Time // nothing is sent before then
	strikes int       // limits in a row that named no time
}

// newLimits returns limits that, if paced, send one request at a time and, after
// a few, one write a second.
func newLimits(paced bool) *limits {
	if !paced {
		return &limits{writes: rate.NewLimiter(rate.Inf, 0)}
	}
	return &limits{turn: make(chan struct{}, 1), writes: rate.NewLimiter(1, 20)}
}

func (l *limits) wait(req *http.Request) error {
	l.mu.Lock()
	until := l.until
	l.mu.Unlock()
	if left := time.Until(until); left > patience || left > 0 && !retry.Pause(req.Context(), left) {
		return api.Errorf(api.CodeForgeUnavailable, "the forge's rate limit is reached; try again after %s", until.UTC().Format(time.RFC3339))
	}
	if req.Method == http.MethodGet {
		return nil
	}
	return l.writes.Wait(req.Context())
}

func (l *limits) enter(ctx context.Context) (leave func(), err error) {
	if l.turn == nil {
		return func() {}, nil
	}
	select {
	case l.turn <- struct{}{}:
		return func() { <-l.turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// note learns from an answer how long to stay away, and reports whether a rate
// limit refused the request.
func (l *limits) note(resp *http.Response, body []byte) (limited bool) {
	pause, named := namedPause(resp.Header)
	limited = resp.StatusCode == http.StatusTooManyRequests ||
		resp.StatusCode == http.StatusForbidden && (named || bytes.Contains(bytes.ToLower(body), []byte("rate limit")))
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case !limited:
		l.strikes = 0
	case !named:
		pause = time.Minute << min(l.strikes, 6)
		l.strikes++
	}
	// No limit lasts over an hour, so a wild header cannot stop a worker for good.
	if until := time.Now().Add(min(pause, time.Hour)); until.After(l.until) {
		l.until = until
	}
	return limited
}

func namedPause(h http.Header) (time.Duration, bool) {
	// Times are on the forge's clock, which may differ from this one.
	now, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	if seconds, err := strconv.ParseInt(h.Get("Retry-After"), 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return at.Sub(now), true
	}
	if reset, err := strconv.ParseInt(h.Get("X-RateLimit-Reset"), 10, 64); err == nil && h.Get("X-RateLimit-Remaining") == "0" {
		return time.Unix(reset, 0).Sub(now), true
	}
	return 0, false
}
