package agent

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
)

func runClaude(ctx context.Context, turn Turn) Result {
	return Backends(nil, nil)[api.BackendClaude].Run(ctx, turn)
}

// fakeTurn is a turn whose `claude` prints the lines and then runs a shell command.
func fakeTurn(t *testing.T, then string, lines ...string) (Turn, *recorder) {
	t.Helper()
	turn, seen := newTurn(t, roles.Role{})
	bin, err := filepath.Abs("testdata")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(turn.Dir, "stream"), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	turn.ToolsURL = "http://127.0.0.1/mcp"
	turn.Env = append(turn.Env, "PATH="+bin+":"+os.Getenv("PATH"), "THEN="+then)
	return turn, seen
}

const (
	initLine    = `{"type":"system","subtype":"init","mcp_servers":[{"name":"baton","status":"connected"}]}`
	successLine = `{"type":"result","subtype":"success","is_error":false,"result":"fine"}`
	hang        = "sleep 600"
)

func errorLine(status int) string {
	return fmt.Sprintf(`{"type":"result","subtype":"success","is_error":true,"api_error_status":%d,"result":"refused"}`, status)
}

func retryLine(status, millis int) string {
	return fmt.Sprintf(`{"type":"system","subtype":"api_retry","attempt":1,"retry_delay_ms":%d,"error_status":%d}`, millis, status)
}

func limitLine(status, overage string) string {
	return fmt.Sprintf(`{"type":"rate_limit_event","rate_limit_info":{"status":%q,"resetsAt":1900000000,"overageStatus":%q}}`, status, overage)
}

// callLines is one model call of 1,000 tokens in and 100 out.
func callLines(id, model, stop string) string {
	message := fmt.Sprintf(`{"id":%q,"model":%q,"usage":{"input_tokens":1000,"output_tokens":1,"cache_read_input_tokens":5000},`+
		`"content":[{"type":"text","text":"hi"}]}`, id, model)
	return `{"type":"stream_event","event":{"type":"message_start","message":` + message + "}}\n" +
		`{"type":"assistant","message":` + message + "}\n" +
		`{"type":"stream_event","event":{"type":"message_delta","delta":{"stop_reason":"` + stop + `"},"usage":{"output_tokens":100}}}`
}

func TestClaudeEndings(t *testing.T) {
	t.Parallel()
	const network = `{"type":"assistant","error":"server_error","message":{"model":"<synthetic>"}}`
	for name, c := range map[string]struct {
		lines   []string
		then    string
		want    api.Code
		retryAt int64
	}{
		"success":                 {lines: []string{"noise", `{"type":"user","message":{"content":"text"}}`, `{"type":"new"}`, successLine}},
		"error event, exit 0":     {lines: []string{errorLine(0)}, want: api.CodeAgentFailed},
		"error subtype, exit 0":   {lines: []string{`{"type":"result","subtype":"error_during_execution"}`}, want: api.CodeAgentFailed},
		"no result, exit 0":       {lines: []string{callLines("a", "m", "end_turn")}, want: api.CodeAgentFailed},
		"result, exit 1":          {lines: []string{successLine}, then: "exit 1", want: api.CodeAgentFailed},
		"result, no exit":         {lines: []string{successLine}, then: hang},
		"error, no exit":          {lines: []string{errorLine(529)}, then: hang, want: api.CodeProviderError},
		"forbidden":               {lines: []string{errorLine(403)}, want: api.CodeAuthFailed},
		"login renewed":           {lines: []string{retryLine(401, 500), successLine}},
		"server error":            {lines: []string{errorLine(500)}, want: api.CodeProviderError},
		"network":                 {lines: []string{network, errorLine(0)}, want: api.CodeProviderError},
		"429 after retries":       {lines: []string{limitLine("allowed", ""), retryLine(429, 500), errorLine(429)}, want: api.CodeProviderError},
		"429 not worth a retry":   {lines: []string{errorLine(429)}, want: api.CodeUsageLimit},
		"limit rejected":          {lines: []string{limitLine("rejected", "rejected")}, then: hang, want: api.CodeUsageLimit, retryAt: 1900000000},
		"limit allowed":           {lines: []string{limitLine("allowed", "rejected"), limitLine("allowed_warning", "rejected"), successLine}},
		"limit passed to overage": {lines: []string{limitLine("rejected", "allowed"), successLine}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			turn, _ := fakeTurn(t, c.then, append([]string{initLine}, c.lines...)...)
			result := runClaude(t.Context(), turn)
			if c.want == "" {
				require.NoError(t, result.Err)
				require.Equal(t, "fine", result.Text)
			} else {
				requireCode(t, c.want, result.Err)
			}
			require.Equal(t, c.retryAt, max(0, result.RetryAt.Unix()))
		})
	}
}

func TestClaudeDoesNotSitOutALongWait(t *testing.T) {
	t.Parallel()
	turn, _ := fakeTurn(t, hang, initLine, retryLine(429, 7_200_000))
	result := runClaude(t.Context(), turn)
	requireCode(t, api.CodeUsageLimit, result.Err)
	require.WithinDuration(t, time.Now().Add(2*time.Hour), result.RetryAt, 10*time.Minute)
}

func TestClaudeStopsWithoutBatonsTools(t *testing.T) {
	t.Parallel()
	turn, _ := fakeTurn(t, hang, strings.Replace(initLine, "connected", "failed", 1))
	requireCode(t, api.CodeProviderError, runClaude(t.Context(), turn).Err)
}

func TestClaudeReadsLongLines(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("é", 3<<20)
	turn, seen := fakeTurn(t, "", initLine,
		`{"type":"user","message":{"content":[{"type":"tool_result","content":"`+long+`"}]}}`, strings.Replace(successLine, "fine", long, 1))
	result := runClaude(t.Context(), turn)
	require.NoError(t, result.Err)
	require.True(t, long == result.Text)
	require.InDelta(t, stepBytes, len(seen.text(api.EventToolResult)), 10)
}

func TestClaudeKeepsTheConversationWhenItCannotStartAtAll(t *testing.T) {
	t.Parallel()
	turn, seen := fakeTurn(t, "echo unknown option >&2; exit 1")
	turn.Conversation.Data = []byte("{}\n")
	result := runClaude(t.Context(), turn)
	require.ErrorContains(t, result.Err, "unknown option")
	require.Equal(t, turn.Conversation, result.Conversation)
	require.Empty(t, seen.id)
}

func TestRestorePrefersTheNewerFile(t *testing.T) {
	t.Parallel()
	turn, _ := newTurn(t, roles.Role{})
	files, id := conversationsOf(turn), turn.Conversation.ID
	for _, step := range []struct{ saved, want string }{{"1 2", "1 2"}, {"1", "1 2"}, {"", "1 2"}, {"1 2 3", "1 2 3"}, {"1 4", "1 4"}} {
		got, err := files.restore(Conversation{ID: id, Data: []byte(step.saved)})
		require.NoError(t, err)
		_, local := files.read(id)
		require.Equal(t, []string{step.want, step.want}, []string{string(got.Data), string(local)})
	}
	_, err := files.restore(Conversation{ID: "../other", Data: []byte("x")})
	require.Error(t, err)
}

func TestClaudeKeepsSecretsOffTheCommandLine(t *testing.T) {
	t.Parallel()
	turn, _ := fakeTurn(t, `echo "$@" >argv`, initLine, successLine)
	turn.Role.MCPServers = map[string]roles.MCPServer{"db": {Command: "db", Env: map[string]string{"KEY": "hunter2"}}}
	require.NoError(t, runClaude(t.Context(), turn).Err)
	argv, err := os.ReadFile(filepath.Join(turn.Dir, "argv"))
	require.NoError(t, err)
	require.NotContains(t, string(argv), "hunter2")
	info, err := os.Stat(filepath.Join(turn.Scratch, "mcp.json"))
	require.NoError(t, err)
	require.EqualValues(t, 0o600, info.Mode().Perm())
}

func TestClaudeCheck(t *testing.T) {
	t.Parallel()
	require.NoError(t, Backends(nil, nil)[api.BackendClaude].Check(&roles.Role{}, ".", "testdata"))
	missing := Backends(nil, nil)[api.BackendClaude].Check(&roles.Role{}, ".", t.TempDir())
	requireCode(t, api.CodeAgentMissing, missing)
	require.ErrorContains(t, missing, "start the task from a shell that has it")
	requireCode(t, api.CodeBadFile, Backends(nil, nil)[api.BackendClaude].Check(&roles.Role{MCPServers: map[string]roles.MCPServer{"baton": {}}}, ".", "testdata"))
}
