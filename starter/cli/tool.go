package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/baton/baton/api"
)

// maxToolBytes leaves room for the largest result with JSON's escapes in it.
const maxToolBytes = 4 * api.MaxResultBytes

func (a *app) toolCommand() *cobra.Command {
	var list bool
	cmd := &cobra.Command{
		Use:   "tool (NAME [JSON] | --list)",
		Short: "Call one of the running task's tools",
		Long: `Call one of the running task's tools, from the program that is its agent.

The reply, or the refusal, is printed as JSON. A JSON of - is read from stdin.`,
		Example: `  "$BATON_BIN" tool create_task '{"title": "Vet", "assigned_to": "checker"}'`,
		Args: func(_ *cobra.Command, args []string) error {
			if list != (len(args) == 0) || len(args) > 2 {
				return api.Errorf(api.CodeBadArgument, "tool takes a tool's name and at most one JSON object, or else --list")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			server := &toolServer{url: os.Getenv(api.EnvMCPURL), token: os.Getenv(api.EnvMCPToken)}
			if server.url == "" || server.token == "" {
				return api.Errorf(api.CodeBadArgument, "`baton tool` works only inside a task, where %s and %s are set; call it from the command of a role", api.EnvMCPURL, api.EnvMCPToken)
			}
			a.json = true // The caller is a program, and reads any refusal as JSON.
			if list {
				return a.listTools(cmd.Context(), server)
			}
			return a.callTool(cmd.Context(), server, args[0], strings.Join(args[1:], ""))
		},
	}
	cmd.Flags().BoolVar(&list, "list", false, "print the names of the task's tools")
	return cmd
}

func (a *app) listTools(ctx context.Context, server *toolServer) error {
	names := []string{}
	err := server.session(ctx, func(s *mcp.ClientSession) error {
		for tool, err := range s.Tools(ctx, nil) {
			if err != nil {
				return err
			}
			names = append(names, tool.Name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return a.print(names, nil)
}

func (a *app) callTool(ctx context.Context, server *toolServer, name, arg string) error {
	input, err := a.argOrStdin(ctx, cmp.Or(arg, "{}"), maxToolBytes)
	if err != nil {
		return err
	}
	if len(input) > maxToolBytes {
		return errToolTooLarge(name)
	}
	var arguments json.RawMessage
	if err := json.Unmarshal([]byte(input), &arguments); err != nil {
		return api.Errorf(api.CodeBadArgument, `the arguments of %s are not JSON (%v); give one object, such as {"text": "done"}`, name, err)
	} else if arguments[0] != '{' {
		return api.Errorf(api.CodeBadArgument, `the arguments of %s are not a JSON object; give one, such as {"text": "done"}`, name)
	}

	var result *mcp.CallToolResult
	err = server.session(ctx, func(s *mcp.ClientSession) (err error) {
		result, err = s.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments})
		return err
	})
	if server.status.Load() == http.StatusRequestEntityTooLarge {
		return errToolTooLarge(name)
	} else if err != nil {
		return err
	}
	for _, content := range result.Content {
		if reply, ok := content.(*mcp.TextContent); ok {
			if err := writeResult(a.Stdout, endLine(reply.Text)); err != nil {
				return err
			}
		}
	}
	if result.IsError {
		return exitError(exitFailed)
	}
	return nil
}

func errToolTooLarge(name string) error {
	return api.Errorf(api.CodeTooLarge, "the arguments of %s are too large; a prompt may have 1 MiB and a result 16 MiB, so put the bulk in a file", name)
}

// toolServer is the worker's MCP server, as one attempt of a turn may call it.
type toolServer struct {
	url, token string
	// The MCP client reports these two only in words.
	status  atomic.Int32 // the last HTTP status of 400 or more
	refused atomic.Bool  // nothing listens there
}

// direct has no proxy, whatever the environment says: a proxy would see the token.
var direct = &http.Transport{}

// RoundTrip implements [http.RoundTripper].
func (t *toolServer) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+t.token)
	resp, err := direct.RoundTrip(req)
	if errors.Is(err, syscall.ECONNREFUSED) {
		t.refused.Store(true)
	} else if err == nil && resp.StatusCode >= http.StatusBadRequest {
		t.status.Store(int32(resp.StatusCode)) //nolint:gosec // It has three digits.
	}
	return resp, err
}

func (t *toolServer) session(ctx context.Context, f func(*mcp.ClientSession) error) error {
	s, err := mcp.NewClient(&mcp.Implementation{Name: "baton-tool", Version: "1"}, nil).Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint:             t.url,
		HTTPClient:           &http.Client{Transport: t},
		DisableStandaloneSSE: true,
		MaxRetries:           -1,
		MaxEventSize:         -1,
	}, nil)
	if err == nil {
		defer func() { _ = s.Close() }() // The server keeps no sessions.
		err = f(s)
	}
	switch {
	case err == nil:
		return nil
	case t.refused.Load() || t.status.Load() == http.StatusUnauthorized:
		return api.Errorf(api.CodeStaleAttempt, "this attempt of the task is over, so it may call no more tools; exit now")
	}
	return fmt.Errorf("call the task's tool server: %w", err)
}
