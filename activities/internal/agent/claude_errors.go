package agent

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/baton/baton/api"
)

// longWait is the longest that an agent may hold a slot while it waits to retry.
const longWait = time.Minute

// trouble gathers what the CLI says about failing model calls, and decides what
// they mean: retry, come back at a time, or give up.
type trouble struct {
	retries  bool   // the CLI may retry
	retried  bool   // and did so in the current call
	kind     string // its name for the last failure
	resetsAt time.Time
}

// retrying returns an error if the CLI should not go on retrying.
func (t *trouble) retrying(e *claudeEvent) *api.Error {
	t.retried = true
	switch delay := time.Duration(e.DelayMillis) * time.Millisecond; {
	case refusesKey(e.RetryStatus) && e.Attempt > 1: // the first retry renews a login
		return errAuth(fmt.Sprintf("HTTP %d", e.RetryStatus))
	case e.RetryStatus == http.StatusTooManyRequests && delay > longWait:
		t.resetsAt = time.Now().Add(delay)
		return errUsageLimit("HTTP 429")
	}
	return nil
}

// limited returns an error if a subscription has run out, with no paid overage
// to carry on with.
func (t *trouble) limited(e *claudeEvent) *api.Error {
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
	return errUsageLimit("the subscription is used up")
}

// explain classifies a result that is not a success.
func (t *trouble) explain(e *claudeEvent) *api.Error {
	cause := api.Clip(cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype), tailBytes)
	rateLimited := e.Status == http.StatusTooManyRequests || t.kind == "rate_limit"
	switch {
	case e.Subtype == "error_max_turns":
		return errTurnLimit()
	case refusesKey(e.Status) || t.kind == "authentication_failed":
		return errAuth(cause)
	// The CLI shows retry-after nowhere, but it skips its retries when that is long.
	case rateLimited && (t.retries && !t.retried || !t.resetsAt.IsZero()):
		return errUsageLimit(cause)
	case rateLimited || e.Status >= http.StatusInternalServerError || e.Status == http.StatusRequestTimeout,
		e.Status == 0 && (t.kind == "server_error" || e.Reason == "api_error" && cmp.Or(t.kind, "unknown") == "unknown"):
		return errProvider(cause)
	}
	return api.Errorf(api.CodeAgentFailed, "claude failed: %s", cause)
}

func refusesKey(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

func errAuth(cause string) *api.Error {
	return api.Errorf(api.CodeAuthFailed,
		"claude has no valid login or key (%s); run `claude auth login`, or set ANTHROPIC_API_KEY and restart the worker (`baton down`)", cause)
}

func errUsageLimit(cause string) *api.Error {
	return api.Errorf(api.CodeUsageLimit, "claude has reached a usage limit (%s); wait for it to reset, or use another account", cause)
}

func errTurnLimit() *api.Error {
	return api.Errorf(api.CodeTurnLimit, "the agent has made as many model calls as it may; raise the role's max_turns")
}

func errProvider(cause string) *api.Error {
	return api.Errorf(api.CodeProviderError, "the model's provider did not answer: %s", cause)
}

func errAnswerTooLarge() *api.Error {
	return api.Errorf(api.CodeTooLarge, "the agent's answer is larger than %d MiB; ask for the bulk in a file", api.MaxResultBytes>>20)
}
