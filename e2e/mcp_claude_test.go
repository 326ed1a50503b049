//go:build agents

package e2e

import (
	"context"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted"
)

func TestClaudeStartsATaskThatOutlivesItThroughMCP(t *testing.T) {
	t.Parallel()
	model := scripted.New(t, func(r scripted.Request) scripted.Reply {
		return r.Play(
			useBaton("start_task", toolInput{"id": "mine", "role": "asker", "prompt": "Choose."}),
			useBaton("wait_task", toolInput{"id": "mine", "timeout_seconds": patience.Seconds()}),
			useBaton("answer_task", toolInput{"id": "mine", "text": "PostgreSQL"}),
			useBaton("create_issue", toolInput{"title": "Document the choice"}),
			scripted.Say("It is under way."),
		)
	})
	w := newWorld(t) // whose engine the first tool call starts
	w.role("asker", `[ "$BATON_TURN" = 1 ] || await exited`+"\n"+asker)
	w.setenv(model.Settings()...)
	w.setenv("ANTHROPIC_API_KEY="+claudeKey, "MCP_TIMEOUT=120000")
	claude := func(args ...string) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		cmd := exec.CommandContext(ctx, filepath.Join(scripted.CLIDir(t), "claude"), args...)
		cmd.Dir, cmd.Env = w.project, w.env
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	claude("mcp", "add", "baton", "--", w.bin, "mcp")
	claude("-p", "Hand this to Baton.", "--model", "sonnet", "--tools", "Read", "--allowedTools", "mcp__baton")

	last := lo.LastOrEmpty(model.Requests())
	requireToolsWorked(t, last)
	assert.Contains(t, last.Tools, "mcp__baton__get_diff")
	assert.True(t, last.Said("Which database?"))
	assert.False(t, w.show("mine").Status.Ended())
	w.mark("exited")
	assert.Contains(t, w.wait("mine").done().Text, "PostgreSQL")
	assert.Equal(t, "Document the choice", decode[api.Issue](w.baton("issue", "show", "1", "--json").ok()).Title)
}
