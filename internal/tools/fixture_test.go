package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/policy"
	"github.com/baton/baton/roles"
)

// A lead is a root's agent in its first turn, outside git, with a session of a real
// tool server. Its calls are decided on task, with no workflow in between.
type lead struct {
	t       *testing.T
	task    api.State
	session *mcp.ClientSession
}

// newLead takes the YAML of each role, which runs on the command backend.
func newLead(t *testing.T, settings roles.Settings, keys map[string]string) *lead {
	t.Helper()
	project := t.TempDir()
	dir := filepath.Join(project, ".baton", "roles")
	require.NoError(t, os.MkdirAll(dir, 0o700))
	for name, yaml := range keys {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+".yaml"), []byte("backend: command\ncommand: [sh]\n"+yaml), 0o600))
	}
	snapshot, err := roles.Load(project, "").Snapshot("lead", settings)
	require.NoError(t, err)
	task, refusal := policy.Root(api.Prepared{Spec: api.Spec{ID: "job", Key: "job-key", Root: "job", Project: project, Role: snapshot.Root()}})
	require.Nil(t, refusal)
	l := &lead{t: t, task: task}

	blobs, err := store.Open(t.TempDir())
	require.NoError(t, err)
	server, err := Listen(gate{task: &l.task}, blobs, func(string, string, api.Code) {})
	require.NoError(t, err)
	token, _ := server.Admit(Attempt{TurnInput: policy.Begin(&l.task), Snapshot: snapshot, Hide: func(args []byte) []byte { return args }, Host: bareHost{}})
	l.session, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(),
		&mcp.StreamableClientTransport{Endpoint: server.URL(), HTTPClient: &http.Client{Transport: withToken(token)}}, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _, _, _ = l.session.Close(), server.Close(), blobs.Close() })
	return l
}

// offered lists the names of the agent's tools.
func (l *lead) offered() []string {
	l.t.Helper()
	list, err := l.session.ListTools(l.t.Context(), nil)
	require.NoError(l.t, err)
	return lo.Map(list.Tools, func(tool *mcp.Tool, _ int) string { return tool.Name })
}

// call takes a tool's name and its arguments, as `baton tool` does. It returns the
// refusal, which is zero if there was none.
func (l *lead) call(line string) (refusal api.Error) {
	l.t.Helper()
	name, args, _ := strings.Cut(line, " ")
	result, err := l.session.CallTool(l.t.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(lo.CoalesceOrEmpty(args, "{}"))})
	require.NoError(l.t, err)
	if result.IsError {
		require.NoError(l.t, json.Unmarshal([]byte(result.Content[0].(*mcp.TextContent).Text), &refusal))
	}
	return refusal
}

func (l *lead) must(lines ...string) {
	l.t.Helper()
	for _, line := range lines {
		require.Zero(l.t, l.call(line), line)
	}
}

type withToken string

func (token withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

// gate answers for a task's workflow, by the policy that the workflow would ask.
type gate struct {
	client.Client
	task *api.State
}

func (g gate) UpdateWorkflow(_ context.Context, o client.UpdateWorkflowOptions) (client.WorkflowUpdateHandle, error) {
	var d policy.Decision
	switch arg := o.Args[0].(type) {
	case api.Delegation:
		d = policy.Delegate(g.task, arg)
	case api.Handoff:
		d = policy.Queue(g.task, arg)
	case api.Spawn:
		d = policy.Spawn(g.task, arg)
	case api.Dismissal:
		d = policy.Cancel(g.task, arg)
	default:
		return nil, fmt.Errorf("the test's gate has no answer to %s", o.UpdateName)
	}
	return replied{reply: d.Apply()}, nil
}

func (g gate) QueryWorkflow(context.Context, string, string, string, ...any) (converter.EncodedValue, error) {
	payloads, err := converter.GetDefaultDataConverter().ToPayloads(g.task)
	return client.NewValue(payloads), err
}

type replied struct {
	client.WorkflowUpdateHandle
	reply api.Reply
}

func (r replied) Get(_ context.Context, out any) error {
	*out.(*api.Reply) = r.reply
	return nil
}

// bareHost is an attempt that has no files, no forge and no transcript.
type bareHost struct{ Host }

func (bareHost) Event(api.Event)                        {}
func (bareHost) EndTurn()                               {}
func (bareHost) Abandon()                               {}
func (bareHost) Refused(*api.Error)                     {}
func (bareHost) CheckBackend(api.Role) error            { return nil }
func (bareHost) ShareWithHelpers(context.Context) error { return nil }
func (bareHost) Commit(context.Context) (string, error) { return "", nil }
func (bareHost) Save(context.Context) (string, error)   { return "", nil }

func (bareHost) Locate(context.Context, api.Spec, bool) (*api.Placement, error) { return nil, nil }

func (bareHost) ForkOf(_ context.Context, id string) (*api.Fork, error) {
	return &api.Fork{Of: id}, nil
}
