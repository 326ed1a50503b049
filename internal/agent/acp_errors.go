package agent

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/baton/baton/api"
)

// Codes of the protocol's errors. Some agents pass on an HTTP status instead.
const (
	rpcAuthRequired = -32000
	rpcInternal     = -32603
)

// acpRetries is how often an agent may retry a model call. The workflow waits without holding a slot.
const acpRetries = 2

// The protocol has no codes for a provider's failures, so these go by their usual words.
var (
	saysBadKey  = regexp.MustCompile(`(?i)api[ _-]?key.{0,12}(not valid|invalid|expired)|invalid.{0,3}api[ _-]?key|unauthori[sz]ed|unauthenticated`)
	saysLimit   = regexp.MustCompile(`(?i)(rate|usage)[ _-]?limit|quota|resource_exhausted|too many requests|exhausted your capacity`)
	saysOutage  = regexp.MustCompile(`(?i)overloaded|service unavailable|bad gateway|fetch failed|ECONN|timed out`)
	saysRetries = regexp.MustCompile(`(?s)^\[Retry (\d+)/\d+\] (.*)\. Retrying in (\d+)s`) // Gemini's, as a thought
)

// stopped returns the error, if any, that a prompt's stop reason amounts to.
func (r *acpRun) stopped(reason acp.StopReason) error {
	switch reason {
	case acp.StopReasonEndTurn:
		return nil
	case acp.StopReasonRefusal:
		return api.Errorf(api.CodeAgentFailed, "%s refused to go on with the task; reword it, or use another model", r.name)
	case acp.StopReasonMaxTokens:
		return api.Errorf(api.CodeTokenLimit, "%s stopped at its own limit on tokens; split the task, or use a model with more room", r.name)
	case acp.StopReasonMaxTurnRequests:
		return api.Errorf(api.CodeTurnLimit, "%s stopped at its own limit on model calls, or took itself to be in a loop; see its settings and `baton logs`", r.name)
	}
	return api.Errorf(api.CodeAgentFailed, "%s stopped before the end of its turn, with the reason %q", r.name, api.Clip(string(reason), 100))
}

// retrying gives up on an agent that says it will retry too often, or too late.
func (r *acpRun) retrying(thought string) {
	match := saysRetries.FindStringSubmatch(thought)
	if match == nil {
		return
	}
	r.turn.step(api.EventNote, "", thought)
	attempt, _ := strconv.Atoi(match[1])
	seconds, _ := strconv.Atoi(match[3])
	switch cause, delay := api.Clip(match[2], tailBytes), time.Duration(seconds)*time.Second; {
	case saysNoCredit().MatchString(cause):
		r.fail(errNoCredit(r.name, cause))
	case delay > longWait:
		r.limit = Limit{RetryAt: time.Now().Add(delay), OfModel: true}
		r.fail(errUsageLimit(r.name, cause))
	case attempt > acpRetries:
		r.fail(errProvider(cause))
	}
}

// explain classifies the error of a run whose process has ended.
func (r *acpRun) explain(err error) error {
	refusal, refused := errors.AsType[*acp.RequestError](err)
	if !refused {
		return err
	}
	if lost, ok := errors.AsType[*api.Error](r.waitErr); ok {
		return lost
	}
	switch cause := rpcCause(refusal); {
	case refusal.Code == http.StatusPaymentRequired || saysNoCredit().MatchString(cause):
		return errNoCredit(r.name, cause)
	case refusal.Code == rpcAuthRequired || refusesKey(refusal.Code) || saysBadKey.MatchString(cause):
		return api.Errorf(api.CodeAuthFailed, "%s has no valid login or key (%s); %s", r.name, cause, r.dialect.remedy())
	case refusal.Code == http.StatusTooManyRequests || saysLimit.MatchString(cause):
		_, r.limit.OfModel = r.dialect.(gemini) // Google's quotas are each a model's.
		return errUsageLimit(r.name, cause)
	case passing(refusal.Code) || saysOutage.MatchString(cause):
		return errProvider(cause)
	case errors.Is(err, errHungUp) && r.waitErr == nil:
		return api.Errorf(api.CodeAgentFailed, "%s %s before it answered%s", r.name, exited(r.code), cmp.Or(r.stderr.ending(), r.noise.ending()))
	default:
		return api.Errorf(api.CodeAgentFailed, "%s failed: %s", r.name, cause)
	}
}

// rpcCause words an error, which may be the agent's answer to a request.
func rpcCause(err error) string {
	text := err.Error()
	if refusal, ok := errors.AsType[*acp.RequestError](err); ok {
		if text = refusal.Message; len(refusal.Data) > 0 {
			text += " " + string(refusal.Data)
		}
	}
	return api.Clip(text, tailBytes)
}
