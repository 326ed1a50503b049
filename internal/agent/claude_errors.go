package agent

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/baton/baton/api"
)

// claudeTrouble gathers what the CLI says about failing model calls, and decides what
// they mean: retry, come back at a time, or give up.
type claudeTrouble struct {
	retries  bool   // the CLI may retry
	retried  bool   // and did so in the current call
	kind     string // its name for the last failure
	resetsAt time.Time
}

// retrying returns an error if the CLI should not go on retrying.
func (t *claudeTrouble) retrying(e *claudeEvent) *api.Error {
	t.retried = true
	switch delay := time.Duration(e.DelayMillis) * time.Millisecond; {
	case refusesKey(e.RetryStatus) && e.Attempt > 1: // the first retry renews a login
		return errClaudeAuth(fmt.Sprintf("HTTP %d", e.RetryStatus))
	case e.RetryStatus == http.StatusTooManyRequests && delay > longWait:
		t.resetsAt = time.Now().Add(delay)
		return errUsageLimit(api.BackendClaude, "HTTP 429")
	}
	return nil
}

// limited returns an error if a subscription has run out, with no paid overage
// to carry on with.
func (t *claudeTrouble) limited(e *claudeEvent) *api.Error {
	t.resetsAt = time.Time{}
	if e.Limit.Status != "rejected" {
		return nil
	}
	if e.Limit.ResetsAt > 0 {
		t.resetsAt = time.Unix(int64(e.Limit.ResetsAt), 0)
	}
	if strings.HasPrefix(e.Limit.Overage, "allowed") {
		return nil
	}
	return errUsageLimit(api.BackendClaude, "the subscription is used up")
}

// explain classifies a result that is not a success.
func (t *claudeTrouble) explain(e *claudeEvent) *api.Error {
	cause := api.Clip(cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype), tailBytes)
	rateLimited := e.Status == http.StatusTooManyRequests || t.kind == "rate_limit"
	switch {
	case e.Subtype == "error_max_turns":
		return errTurnLimit()
	case refusesKey(e.Status) || t.kind == "authentication_failed":
		return errClaudeAuth(cause)
	// The CLI shows retry-after nowhere, but it skips its retries when that is long.
	case rateLimited && (t.retries && !t.retried || !t.resetsAt.IsZero()):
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
