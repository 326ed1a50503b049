package prepare

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/roles"
)

// inventoryTimeout allows for a server that is downloaded when it first starts.
const inventoryTimeout = 20 * time.Second

// takeInventory asks the MCP servers of every team member for their tools, so
// that an orchestrator can see who is equipped for what. A server that does not
// answer costs a warning and nothing more.
func (a *Activities) takeInventory(ctx context.Context, snapshot *roles.Snapshot) (warnings []string) {
	type survey struct {
		tools []string
		err   error
	}
	members := lo.Filter(snapshot.Roles, func(r *roles.Role, _ int) bool {
		return slices.ContainsFunc(snapshot.Roles, func(lead *roles.Role) bool { return slices.Contains(snapshot.Contract(lead).Team, r.Name) })
	})
	// Roles often share a server, which is then started once.
	identity := func(r *roles.Role, name string) string {
		return string(lo.Must(json.Marshal([]any{r.MCPServers[name], r.Env})))
	}
	surveys := map[string]*survey{}

	var group errgroup.Group
	group.SetLimit(8)
	for _, r := range members {
		for name, server := range r.MCPServers {
			if surveys[identity(r, name)] != nil {
				continue
			}
			s := &survey{}
			surveys[identity(r, name)] = s
			env := agent.Environment(a.Programs.WithPath(snapshot.Path).AgentEnviron, a.Programs.Backends[api.BackendCommand], a.Programs.PassEnv, r.Env)
			group.Go(func() error {
				s.tools, s.err = a.listTools(ctx, server, program.Scope{Project: a.Projects.Dir(ctx, snapshot.Project), ReadOnly: true, Network: program.NetworkOf(snapshot)}, env)
				return nil
			})
		}
	}
	_ = group.Wait() // Each survey has its own error.

	for _, r := range members {
		for _, name := range slices.Sorted(maps.Keys(r.MCPServers)) {
			s, server := surveys[identity(r, name)], r.MCPServers[name]
			if s.err != nil {
				warnings = append(warnings, fmt.Sprintf("role %s: the MCP server %s did not list its tools, so its orchestrator is not shown them: %v", r.Name, name, s.err))
			}
			server.Tools = s.tools
			r.MCPServers[name] = server
		}
	}
	return warnings
}

func (a *Activities) listTools(ctx context.Context, server roles.MCPServer, at program.Scope, env []string) (names []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, inventoryTimeout)
	defer cancel()
	transport, wait, err := a.reach(ctx, server, at, env)
	if err != nil {
		return nil, err
	}
	defer wait()
	defer cancel()

	session, err := mcp.NewClient(&mcp.Implementation{Name: "baton", Version: "1"}, nil).Connect(ctx, transport, nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer session.Close()
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, withoutURL(err)
		}
		names = append(names, tool.Name)
	}
	return names, nil
}

// reach opens the way to a server. One that is a program runs until ctx ends,
// and wait returns when it is gone.
func (a *Activities) reach(ctx context.Context, server roles.MCPServer, at program.Scope, env []string) (_ mcp.Transport, wait func(), err error) {
	expand := func(s string) string { return agent.ExpandVariables(s, env) }
	if server.URL != "" {
		client := &http.Client{Transport: withHeaders(lo.MapValues(server.Headers, func(v, _ string) string { return expand(v) }))}
		if server.Type == "sse" {
			return &mcp.SSEClientTransport{Endpoint: expand(server.URL), HTTPClient: client}, func() {}, nil
		}
		return &mcp.StreamableClientTransport{Endpoint: expand(server.URL), HTTPClient: client, MaxRetries: -1}, func() {}, nil
	}

	spec := process.Spec{Argv: []string{expand(server.Command)}, Dir: at.Project, Env: slices.Clone(env)}
	for _, arg := range server.Args {
		spec.Argv = append(spec.Argv, expand(arg))
	}
	for name, value := range server.Env {
		spec.Env = append(spec.Env, name+"="+expand(value))
	}
	stdin, requests, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	replies, stdout := io.Pipe()
	spec.Stdin, spec.Stdout = stdin, stdout
	done := make(chan struct{})
	wait = func() {
		_, _ = requests.Close(), replies.Close()
		<-done
		_ = stdin.Close()
	}
	at.State.Commands = []string{roles.CommandLine(spec.Argv)}
	p, err := a.Programs.Start(ctx, spec, at)
	if err != nil {
		close(done)
		wait()
		return nil, nil, err
	}
	go func() {
		defer close(done)
		code, _ := p.Wait()
		stdout.CloseWithError(fmt.Errorf("it exited with status %d", code))
	}()
	return &mcp.IOTransport{Reader: replies, Writer: requests}, wait, nil
}

var anyURL = regexp.MustCompile(`https?://[^\s"]+`)

// withoutURL keeps a key that is part of a server's URL out of the task's history.
func withoutURL(err error) error { return errors.New(anyURL.ReplaceAllString(err.Error(), "its URL")) }

type withHeaders map[string]string

func (h withHeaders) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for name, value := range h {
		r.Header.Set(name, value)
	}
	return http.DefaultTransport.RoundTrip(r)
}
