package agent

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/roles"
)

// recorder is an Observer that keeps everything.
type recorder struct {
	mu      sync.Mutex
	events  []api.Event
	spends  []Spend
	id      string
	onEvent func(api.Event)
	onSpend func(Spend)
}

func (r *recorder) Event(e api.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.events = append(r.events, e); r.onEvent != nil {
		r.onEvent(e)
	}
}

func (r *recorder) Spend(s Spend) {
	if r.spends = append(r.spends, s); r.onSpend != nil {
		r.onSpend(s)
	}
}

func (r *recorder) Conversing(id string) { r.id = id }

func (r *recorder) text(kind api.EventKind) string {
	var all strings.Builder
	for _, e := range r.events {
		if e.Kind == kind {
			all.WriteString(e.Text)
		}
	}
	return all.String()
}

func (r *recorder) used() (total api.Usage) {
	for _, s := range r.spends {
		total = total.Add(s.Usage)
	}
	return total
}

func newTurn(t *testing.T, role roles.Role) (Turn, *recorder) {
	t.Helper()
	seen, scratch := &recorder{}, t.TempDir()
	prompt := filepath.Join(scratch, "system.md")
	require.NoError(t, os.WriteFile(prompt, []byte("Be a careful tester."), 0o600))
	return Turn{
		Role: &role, MaxCalls: 20, Dir: t.TempDir(), Scratch: scratch, SystemPromptFile: prompt,
		Env:     []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()},
		Message: "the message", Recap: "the recap", Conversation: Conversation{ID: uuid.NewString()},
		Launch: process.Start, Observer: seen,
	}, seen
}

func requireCode(t *testing.T, code api.Code, err error) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, code, api.AsError(err).Code, err.Error())
}

func script(text string) roles.Role { return roles.Role{Command: []string{"sh", "-c", text}} }

func TestCommandPassesTextVerbatim(t *testing.T) {
	t.Parallel()
	turn, seen := newTurn(t, script(`cat; cat "$BATON_SYSTEM_PROMPT_FILE" >&2`))
	turn.Message = " $(id) " + strings.Repeat("€", 100_000) + "\r\n\n"
	result := command{}.Run(t.Context(), turn)
	require.NoError(t, result.Err)
	require.True(t, turn.Message == result.Text)
	require.True(t, turn.Message == seen.text(api.EventText))
	require.Equal(t, "Be a careful tester.", seen.text(api.EventStderr))
}

func TestCommandFailures(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		`echo half; echo why >&2; exit 3`: "sh exited with status 3: why",
		`echo half; kill -KILL $$`:        "sh exited with status 137 (SIGKILL)",
	} {
		turn, _ := newTurn(t, script(text))
		result := command{}.Run(t.Context(), turn)
		requireCode(t, api.CodeAgentFailed, result.Err)
		require.EqualError(t, result.Err, want)
		require.Equal(t, "half\n", result.Text)
	}
}

func TestCommandStoppedKeepsItsText(t *testing.T) {
	t.Parallel()
	turn, seen := newTurn(t, script(`printf half; sleep 600`))
	ctx, cancel := context.WithCancel(t.Context())
	seen.onEvent = func(api.Event) { cancel() }
	result := command{}.Run(ctx, turn)
	require.ErrorIs(t, result.Err, context.Canceled)
	require.Equal(t, "half", result.Text)
}

func TestCommandResultLimit(t *testing.T) {
	t.Parallel()
	turn, _ := newTurn(t, script(`head -c 16777216 /dev/zero`))
	require.NoError(t, command{}.Run(t.Context(), turn).Err)

	turn, _ = newTurn(t, script(`yes`))
	result := command{}.Run(t.Context(), turn)
	requireCode(t, api.CodeTooLarge, result.Err)
	require.Equal(t, api.MaxResultBytes, len(result.Text))
}

func TestCommandStderrIsBounded(t *testing.T) {
	t.Parallel()
	turn, seen := newTurn(t, script(`yes €€ | head -c 9000000 >&2; printf '\377the end' >&2; exit 1`))
	result := command{}.Run(t.Context(), turn)
	require.ErrorContains(t, result.Err, "the end")
	require.Less(t, len(result.Err.Error()), 2*tailBytes)
	stderr := seen.text(api.EventStderr)
	require.Less(t, len(stderr), relayBytes+2*tailBytes)
	require.True(t, utf8.ValidString(stderr) && strings.HasSuffix(stderr, "the end"))
	require.Contains(t, seen.text(api.EventNote), "left out")
}

func TestCheck(t *testing.T) {
	t.Parallel()
	dir, path := t.TempDir(), os.Getenv("PATH")
	check := func(role roles.Role) error { return command{}.Check(&role, dir, path) }
	require.NoError(t, check(script("")))
	require.NoError(t, check(roles.Role{Command: []string{"./built-later"}}))
	requireCode(t, api.CodeAgentMissing, check(roles.Role{}))
	requireCode(t, api.CodeAgentMissing, check(roles.Role{Command: []string{"no-such-program"}}))
	requireCode(t, api.CodeAgentMissing, check(roles.Role{Command: []string{"sh"}, Env: map[string]string{"PATH": dir}}))
}
