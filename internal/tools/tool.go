package tools

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/mcptool"
)

type (
	tool     = mcptool.Tool
	priority = mcptool.Priority
)

func define[A, R any](name, description string, run func(context.Context, A) (R, error)) tool {
	return mcptool.Define(name, description, run)
}

func hiding(t tool, hide func([]byte) []byte) tool {
	call := t.Call
	t.Call = func(ctx context.Context, args json.RawMessage) (any, error) { return call(ctx, hide(args)) }
	return t
}

// newMCP returns a server of a task's tools. Every refusal is given to record.
func (s *Server) newMCP(task string, record func(api.Event), tools []tool, unknown func(name string) *api.Error) *mcp.Server {
	return mcptool.NewServer(tools, mcptool.Options{
		Unknown: unknown,
		Refused: func(name string, why *api.Error) {
			s.refused(task, name, why.Code)
			record(api.Event{Kind: api.EventRefusal, Tool: api.Title(name), Text: string(why.Code) + ": " + why.Message})
		},
	})
}
