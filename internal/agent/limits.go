package agent

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/baton/baton/api"
)

// This file is what all backends share about a provider that will not serve an account.

// A Limit says how far a provider's refusal reaches.
type Limit struct {
	RetryAt time.Time // zero if it does not say
	OfModel bool      // the account's other models are served
}

// resetAt reads the Unix time at which a limit ends. One from the year 9999 on, such as a time
// in milliseconds, could not be stored, and is taken as not said.
func resetAt(seconds float64) time.Time {
	if seconds <= 0 || seconds >= float64(time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC).Unix()) {
		return time.Time{}
	}
	return time.Unix(int64(seconds), 0)
}

// A Window is a period of a subscription's allowance.
type Window struct {
	Limit
	UsedPercent float64
}

func (t Turn) tell(windows []Window) {
	if t.Windows != nil && len(windows) > 0 {
		t.Windows(windows)
	}
}

// Refused reports whether an error is the account's, so that any task would meet it.
func Refused(code api.Code) bool {
	return code == api.CodeUsageLimit || code == api.CodeNoCredit || code == api.CodeAuthFailed
}

func errUsageLimit(backend, cause string) *api.Error {
	return api.Errorf(api.CodeUsageLimit, "%s has reached a usage limit (%s); wait for it to reset, or set `fallback`", backend, api.Clip(cause, api.ReasonBytes))
}

func errNoCredit(backend, cause string) *api.Error {
	return api.Errorf(api.CodeNoCredit, "%s has no credit left (%s); add credit or raise the spend limit at its provider", backend, api.Clip(cause, api.ReasonBytes))
}

var (
	saysNoCredit = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)credit balance is too low|out of (usage )?credits|credits are depleted|insufficient[ _](quota|credits?|balance|funds)|` +
			`spend(ing)?[ _](limit|cap)|specified( \w+)? API usage limits|billing[ _]hard[ _]limit`)
	})
	// A notice is a whole answer of one line, in the words of some CLI.
	noticeOfLimit = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?i)(API Error: (\d+ )?)?(you('|’| ha)ve (hit|reached|exhausted|exceeded) your [\w' ’-]{0,30}(limit|quota|capacity)|` +
			`(claude (AI )?)?(usage|weekly|session|5-hour) limit reached|(your )?credit balance is too low|you['’]re out of (usage )?credits)\b.{0,300}$`)
	})
	endsWithTime = regexp.MustCompile(`\|(\d{10})$`)
)

// Unmasked turns a result that is only a notice of a limit into that limit's error. Some
// agents, and some proxies, end such a turn as if it had gone well.
func Unmasked(backend string, r Result) Result {
	text := strings.TrimSpace(r.Text)
	if r.Err != nil || backend == api.BackendCommand || !noticeOfLimit().MatchString(text) {
		return r
	}
	if r.Text = ""; saysNoCredit().MatchString(text) {
		r.Err = errNoCredit(backend, text)
		return r
	}
	// It may not be the model's alone, but another model finds that out with one call.
	r.Err, r.Limit = errUsageLimit(backend, text), Limit{RetryAt: resetIn(text, time.Now()), OfModel: true}
	if m := endsWithTime.FindStringSubmatch(text); m != nil {
		seconds, _ := strconv.ParseInt(m[1], 10, 64)
		r.RetryAt = time.Unix(seconds, 0)
	}
	return r
}

// Probe asks a turn's model for one word, with no tools and in a conversation of its own, so
// that a night of refusals leaves nothing in the task's. Only its cost is reported.
func Probe(ctx context.Context, backend string, b Backend, turn Turn) Result {
	const ask = "Use no tools. Reply with the single word OK."
	role := *turn.Role
	role.Tools, role.MCPServers, role.Skills = []string{}, nil, nil
	turn.Role, turn.SystemPromptFile, turn.ToolsURL, turn.MaxCalls = &role, "", "", 1
	turn.Message, turn.Recap, turn.Conversation, turn.ForkOf = ask, ask, Conversation{ID: uuid.NewString()}, Conversation{}
	turn.Nudges, turn.Inbox, turn.Heard, turn.Observer = nil, nil, nil, probing{turn.Observer}
	r := Unmasked(backend, b.Run(ctx, turn))
	if r.Err != nil && api.AsError(r.Err).Code == api.CodeTurnLimit { // The model has answered, if not as asked.
		return Result{}
	}
	return Result{Err: r.Err, Limit: r.Limit}
}

type probing struct{ task Observer }

func (probing) Event(api.Event) {}

func (probing) Conversing(string) {}

func (p probing) Spend(s Spend) {
	s.Usage.Calls = 0 // max_turns is for the task's work.
	p.task.Spend(s)
}
