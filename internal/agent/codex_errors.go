package agent

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/baton/baton/api"
)

// A codexError is a failed model call.
type codexError struct {
	Message string
	Details string `json:"additionalDetails"`
	// Info is the name of a kind, or an object with that name as its one key.
	Info json.RawMessage `json:"codexErrorInfo"`
}

// A provider's URL may hold its key.
var urlInError = regexp.MustCompile(`(https?|wss?)://[^\s),]+`)

func (e codexError) cause() string {
	return api.Clip(urlInError.ReplaceAllString(cmp.Or(e.Details, e.Message, "no reason given"), "the provider's"), tailBytes)
}

func (e codexError) kind() (name string, status int) {
	var kinds map[string]struct{ HTTPStatusCode int }
	if json.Unmarshal(e.Info, &name) != nil && json.Unmarshal(e.Info, &kinds) == nil {
		for name, kind := range kinds {
			return name, kind.HTTPStatusCode
		}
	}
	return name, 0
}

// A codexWindow is a period of a subscription's allowance.
type codexWindow struct {
	UsedPercent float64
	ResetsAt    int64
}

// codexTrouble decides what failing model calls mean: retry, come back at a time, or give up.
type codexTrouble struct {
	retries int // of the current call
	limit   Limit
}

// codexLimits is the server's word on one of a subscription's limits.
type codexLimits struct {
	LimitID            string
	Primary, Secondary codexWindow
}

// limits notes when a used-up limit ends, and returns the windows that count every model.
func (t *codexTrouble) limits(l codexLimits) (windows []Window) {
	t.limit = Limit{OfModel: l.LimitID != "" && l.LimitID != "codex"}
	for _, w := range []codexWindow{l.Primary, l.Secondary} {
		at := resetAt(float64(w.ResetsAt))
		if w.UsedPercent >= 100 && at.After(t.limit.RetryAt) {
			t.limit.RetryAt = at
		}
		if !t.limit.OfModel {
			windows = append(windows, Window{Limit{RetryAt: at}, w.UsedPercent})
		}
	}
	return windows
}

// retrying returns an error if Codex should not go on retrying, since the workflow
// waits without holding a slot. The first retry renews a login. Other failures get
// all their retries, after which Codex tries HTTP in place of a WebSocket.
func (t *codexTrouble) retrying(e codexError) *api.Error {
	t.retries++
	if _, status := e.kind(); t.retries > 1 && (status == http.StatusUnauthorized || status == http.StatusPaymentRequired || passing(status)) {
		return t.explain(e)
	}
	return nil
}

func (t *codexTrouble) explain(e codexError) *api.Error {
	switch kind, status := e.kind(); {
	// Codex words an empty balance as "Quota exceeded", and gives it the kind of a subscription's limit.
	case strings.HasSuffix(kind, "SpendLimitExceeded") || status == http.StatusPaymentRequired ||
		strings.HasPrefix(e.Message, "Quota exceeded.") || saysNoCredit().MatchString(e.Message+e.Details):
		t.limit = Limit{}
		return errNoCredit(api.BackendCodex, e.cause())
	case kind == "unauthorized" || refusesKey(status):
		return errCodexAuth(e.cause())
	case strings.Contains(e.Message, codexNowhere):
		return errCodexAuth("the provider refused its login")
	case strings.HasPrefix(e.Message, "Missing environment variable"):
		return api.Errorf(api.CodeAuthFailed, "codex lacks its provider's key (%s); set it, list it in the pass_env setting, and restart the worker (`baton down`)", e.cause())
	case kind == "usageLimitExceeded":
		if t.limit.RetryAt.IsZero() {
			t.limit = Limit{RetryAt: resetIn(e.Message, time.Now())}
		}
		t.limit.OfModel = t.limit.OfModel || strings.Contains(e.Message, "usage limit for ")
		return errUsageLimit(api.BackendCodex, api.Clip(e.Message, tailBytes))
	case passing(status), status == 0 && passingKinds.MatchString(kind), strings.HasPrefix(e.Message, "stream disconnected"):
		return errProvider(e.cause())
	}
	return api.Errorf(api.CodeAgentFailed, "codex failed: %s", e.cause())
}

var passingKinds = regexp.MustCompile(`^(rateLimitExceeded|serverOverloaded|internalServerError|responseTooManyFailedAttempts|.*(Unavailable|ConnectionFailed|Disconnected))$`)

var tryAgainAt = regexp.MustCompile(`(?i:try again at) (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)`)

// resetIn returns the end of the minute that a message names, or zero. Codex
// writes local time, with the date unless that is today's.
func resetIn(message string, now time.Time) time.Time {
	const date = "Jan 2, 2006"
	m := tryAgainAt.FindStringSubmatch(message)
	if m == nil {
		return time.Time{}
	}
	at, err := time.ParseInLocation(date+" 3:04 PM", cmp.Or(m[1]+m[2], now.Format(date))+" "+m[3], now.Location())
	if err != nil {
		return time.Time{}
	}
	return resetAt(float64(at.Add(time.Minute).Unix())).In(now.Location())
}

func errCodexAuth(cause string) *api.Error {
	return api.Errorf(api.CodeAuthFailed,
		"codex has no valid login or key (%s); run `codex login`, or set OPENAI_API_KEY and restart the worker (`baton down`)", cause)
}
