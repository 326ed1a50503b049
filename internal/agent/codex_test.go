package agent

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
)

func TestResetInAMessage(t *testing.T) {
	t.Parallel()
	now := time.Date(2030, 5, 6, 7, 0, 0, 0, time.UTC)
	require.Equal(t, now.Add(87*time.Minute), resetIn("or try again at 8:26 AM.", now))
	require.Equal(t, time.Date(2030, 6, 1, 13, 6, 0, 0, time.UTC), resetIn("Try again at Jun 1st, 2030 1:05 PM.", now))
	require.Zero(t, resetIn("Try again later.", now))
}

func TestLimitsOfACustomCodex(t *testing.T) {
	t.Parallel()
	backend := Backends(nil, map[string]Custom{"work": {Kind: "codex", Command: []string{"no-such-program"}, Variables: []string{"MY_*"}}})["work"]
	require.Equal(t, []string{"MY_KEY=1", "OPENAI_API_KEY=2"},
		Environment([]string{"MY_KEY=1", "OPENAI_API_KEY=2", "ANTHROPIC_API_KEY=3", "CODEX_THREAD_ID=4"}, backend, nil, nil))
	require.ErrorContains(t, backend.Check(&roles.Role{}, ".", ""), "backends.work.command")

	for _, role := range []roles.Role{
		{Tools: []string{"Read", "Grep"}}, {DisallowedTools: []string{"Bash(rm:*)"}}, {DisallowedTools: []string{"mcp__db__drop*"}},
	} {
		_, err := Limits("work", backend, &role)
		requireCode(t, api.CodeNotAllowed, err)
	}
	for readOnly, want := range map[bool]int{false: 1, true: 0} {
		warnings, err := Limits("work", backend, &roles.Role{Tools: []string{"Bash", "Read"}, ReadOnly: readOnly})
		require.NoError(t, err)
		require.Len(t, warnings, want)
	}
}

func TestCodexThatExitsWellWithNoResultHasFailed(t *testing.T) {
	t.Parallel()
	turn, _ := newTurn(t, roles.Role{})
	script := `echo '{"method":"error","params":{"error":{"message":"no"}}}'; echo sorry >&2`
	result := Backends(nil, map[string]Custom{"x": {Kind: "codex", Command: []string{"sh", "-c", script}}})["x"].Run(t.Context(), turn)
	requireCode(t, api.CodeAgentFailed, result.Err)
	require.ErrorContains(t, result.Err, "sorry")
}
