package agent

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// claudeTrouble gathers what the CLI says about failing model calls, and decides what
// they mean: retry, come back at a time, or give up.
type claudeTrouble struct {
	retries bool   // the CLI may retry
	retried bool   // and did so in the current call
	kind    string // its name for the last failure
	limit   Limit
}

// retrying returns an error if the CLI should not go on retrying.
func (t *claudeTrouble) retrying(e *claudeEvent) *api.Error {
	t.retried = true
	switch delay := time.Duration(e.DelayMillis) * time.Millisecond; {
	case refusesKey(e.RetryStatus) && e.Attempt > 1: // the first retry renews a login
		return errClaudeAuth(fmt.Sprintf("HTTP %d", e.RetryStatus))
	case e.RetryStatus == http.StatusTooManyRequests && delay > longWait:
		t.limit = Limit{RetryAt: time.Now().Add(delay), OfModel: true} // as every rate limit of the API is
		return errUsageLimit(api.BackendClaude, "HTTP 429")
	}
	return nil
}

// limited returns an error if a subscription has run out, with no paid overage
// to carry on with.
func (t *claudeTrouble) limited(e *claudeEvent) *api.Error {
	t.limit = Limit{}
	if e.Limit.Status != "rejected" {
		return nil
	}
	t.limit = Limit{resetAt(e.Limit.ResetsAt), ofModel(e.Limit.Type)}
	if strings.HasPrefix(e.Limit.Overage, "allowed") {
		return nil
	}
	return errUsageLimit(api.BackendClaude, "the subscription is used up")
}

// ofModel reports whether a window, such as seven_day_opus, counts only some models.
func ofModel(window string) bool { return strings.HasPrefix(window, "seven_day_") }

// claudeWindow is a period of a subscription's allowance.
type claudeWindow struct {
	Utilization float64 `json:"utilization"` // from 0 to 1
	ResetsAt    float64 `json:"resetsAt"`
}

// claudeLimit is the CLI's word on a subscription: the window that matters most, and all of them.
type claudeLimit struct {
	claudeWindow
	Status  string                  `json:"status"`
	Type    string                  `json:"rateLimitType"`
	Overage string                  `json:"overageStatus"`
	Windows map[string]claudeWindow `json:"unifiedWindows"`
}

// windows leaves out another model's, which the CLI may list too.
func (l claudeLimit) windows() []Window {
	all := lo.OmitBy(l.Windows, func(name string, _ claudeWindow) bool { return ofModel(name) && name != l.Type })
	if l.Utilization > 0 && l.Type != "overage" {
		all[l.Type] = l.claudeWindow
	}
	return lo.MapToSlice(all, func(name string, w claudeWindow) Window {
		return Window{Limit{resetAt(w.ResetsAt), ofModel(name)}, 100 * w.Utilization}
	})
}

// explain classifies a result that is not a success.
func (t *claudeTrouble) explain(e *claudeEvent) *api.Error {
	cause := api.Clip(cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype), tailBytes)
	rateLimited := e.Status == http.StatusTooManyRequests || t.kind == "rate_limit"
	switch {
	case e.Subtype == "error_max_turns":
		return errTurnLimit()
	case t.kind == "billing_error" || e.Status == http.StatusPaymentRequired || saysNoCredit().MatchString(cause):
		t.limit = Limit{}
		return errNoCredit(api.BackendClaude, cause)
	case refusesKey(e.Status) || t.kind == "authentication_failed":
		return errClaudeAuth(cause)
	// The CLI shows retry-after nowhere, but it skips its retries when that is long.
	case rateLimited && (t.retries && !t.retried || !t.limit.RetryAt.IsZero()):
		t.limit.OfModel = t.limit.OfModel || t.limit.RetryAt.IsZero()
		return errUsageLimit(api.BackendClaude, cause)
	case rateLimited || passing(e.Status),
		e.Status == 0 && (t.kind == "server_error" || e.Reason == "api_error" && cmp.Or(t.kind, "unknown") == "unknown"):
		return errProvider(cause)
	}
	return api.Errorf(api.CodeAgentFailed, "claude failed: %s", cause)
}

func errClaudeAuth(cause string) *api.Error {
	return api.Errorf(api.CodeAuthFailed,
		"claude has no valid login or key (%s); run `claude auth login`, or set ANTHROPIC_API_KEY and restart the worker (`baton down`)", cause)
}
