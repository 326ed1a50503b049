package cli

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// echoServer has one tool, which replies with its arguments and calls them a
// refusal if they have a code.
func echoServer(t *testing.T) *httptest.Server {
	t.Helper()
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	server.AddTool(&mcp.Tool{Name: "echo", InputSchema: map[string]string{"type": "object"}},
		func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			args := string(req.Params.Arguments)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: args}}, IsError: strings.Contains(args, "code")}, nil
		})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer live" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(listening.Close)
	return listening
}

func TestTool(t *testing.T) {
	t.Parallel()
	server := echoServer(t)
	var stdout bytes.Buffer
	a := &app{Options: Options{Stdin: strings.NewReader(`{"n":12345678901234567890}`), Stdout: &stdout}, json: true}
	call := func(token, arg string) error {
		stdout.Reset()
		return a.callTool(t.Context(), &toolServer{url: server.URL, token: token}, "echo", arg)
	}
	code := func(err error) api.Code {
		require.Error(t, err)
		return api.AsError(err).Code
	}

	require.NoError(t, a.listTools(t.Context(), &toolServer{url: server.URL, token: "live"}))
	assert.JSONEq(t, `["echo"]`, stdout.String())

	require.NoError(t, call("live", ""))
	assert.Equal(t, "{}\n", stdout.String())
	require.NoError(t, call("live", "-"))
	assert.Equal(t, `{"n":12345678901234567890}`+"\n", stdout.String())

	assert.Equal(t, exitError(exitFailed), call("live", `{"code":"max-tasks"}`))
	assert.JSONEq(t, `{"code":"max-tasks"}`, stdout.String())

	assert.Equal(t, api.CodeBadArgument, code(call("live", `{"a":`)))
	assert.Equal(t, api.CodeBadArgument, code(call("live", ` [1]`)))
	assert.Equal(t, api.CodeStaleAttempt, code(call("old", "{}")))
}
