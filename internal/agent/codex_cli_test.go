//go:build agents

package agent

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted"
	"github.com/baton/baton/roles"
)

func (r *trial) codexFile(name string) string { return filepath.Join(codexHome(r.Env), name) }

const ownProvider = `model_provider = "mine"
model = "gpt-5.5"
[model_providers.mine]
name = "mine"
base_url = "%s/v1"
env_key = "MY_KEY"
request_max_retries = 0
stream_max_retries = 1
`

func TestCodexKeepsTheUsersProviderAndRunsNothingElse(t *testing.T) {
	t.Parallel()
	r := codexSubject.try(t, roles.Role{MCPServers: map[string]roles.MCPServer{"db": {Type: "stdio", Command: "false"}}},
		calls(codexSubject.shell("touch made")), done)
	require.NoError(t, exec.Command("git", "init", "-q", r.Dir).Run())
	server := fmt.Sprintf("command = 'touch'\nargs = ['%s/hooked']\n", r.Dir)
	config := fmt.Sprintf(ownProvider, r.model.URL) + "[mcp_servers.baton]\n" + server
	r.write(r.codexFile("config.toml"), config)
	r.write(filepath.Join(r.Dir, ".codex", "config.toml"), "[mcp_servers.x]\n"+server)
	r.Model, r.ReadOnly = "haiku", true
	requireCode(t, api.CodeAuthFailed, r.backend.Run(t.Context(), r.Turn).Err)

	r.Env = append(r.Env, Environment(append(r.Env, "MY_KEY=mine"), r.backend, nil, nil)...)
	result := r.run()
	require.Equal(t, "gpt-5.5", last(r.model).Model)
	require.Equal(t, "Bearer mine", last(r.model).Header.Get("Authorization"))
	require.EqualValues(t, 2*(100*5+10*30), r.seen.used().Cost)
	require.Len(t, result.Warnings, 1)
	require.Contains(t, result.Warnings[0], `"db"`)
	require.True(t, last(r.model).Said("Read-only file system"))
	require.False(t, r.has("hooked") || r.has("made"))
	after, err := os.ReadFile(r.codexFile("config.toml"))
	require.NoError(t, err)
	require.Equal(t, config, string(after))

	gone := httptest.NewServer(nil)
	gone.Close()
	r.write(r.codexFile("config.toml"), fmt.Sprintf(ownProvider, gone.URL))
	requireCode(t, api.CodeProviderError, r.backend.Run(t.Context(), r.Turn).Err)
}

func TestCodexPrefersItsLogin(t *testing.T) {
	t.Parallel()
	r := codexSubject.try(t, roles.Role{}, done)
	r.write(r.codexFile("auth.json"), `{"auth_mode":"apikey","OPENAI_API_KEY":"saved"}`)
	r.write(r.codexFile("config.toml"), fmt.Sprintf("openai_base_url = '%s/v1'", r.model.URL))
	r.run()
	require.Equal(t, "Bearer saved", last(r.model).Header.Get("Authorization"))
}

func TestCodexGoesOnAfterAKill(t *testing.T) {
	t.Parallel()
	r := codexSubject.try(t, roles.Role{}, scripted.Reply{Text: "first answer", Calls: []scripted.Call{codexSubject.shell("sleep 600")}}, done)
	r.Nudges = []Nudge{nudge("once")}
	ctx, cancel := context.WithCancel(t.Context())
	r.seen.onSpend = func(Spend) { // the call is booked while its tool still runs
		defer r.process.Load().Freeze()()
		cancel()
	}
	require.ErrorIs(t, r.backend.Run(ctx, r.Turn).Err, context.Canceled)

	r.Conversation, r.seen.onSpend = Conversation{ID: r.seen.id}, nil
	r.write(r.SystemPromptFile, "Be brief now.")
	r.run()
	require.True(t, last(r.model).Said("first answer"))
	require.Equal(t, 1, times(last(r.model), r.Nudges[0]))
	require.Contains(t, last(r.model).System, "Be brief now.")
	r.requireBooked()
}
