// Package mcptool makes MCP tools of Go functions. Arguments are checked against
// their type, and a refusal is an [api.Error] as JSON.
package mcptool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// Tool is one tool, ready to be offered.
type Tool struct {
	mcp.Tool
	// Call checks the arguments and runs the tool.
	Call func(ctx context.Context, args json.RawMessage) (any, error)
}

// Define makes a tool whose arguments are the fields of A. They are checked
// against A's schema first, so that none is mistyped, unknown or missing. It
// panics if A has no schema.
func Define[A, R any](name, description string, run func(context.Context, A) (R, error)) Tool {
	schema := schemaOf(reflect.TypeFor[A]())
	return Tool{mcp.Tool{Name: name, Description: description, InputSchema: schema.Schema()}, func(ctx context.Context, raw json.RawMessage) (any, error) {
		args, err := decode[A](schema, raw)
		if err != nil {
			return nil, api.Errorf(api.CodeBadArgument, "%s: %s; its arguments are: %s",
				name, api.Clip(err.Error(), api.ReasonBytes), strings.Join(schema.Schema().PropertyOrder, ", "))
		}
		return run(ctx, args)
	}}
}

func decode[A any](schema *jsonschema.Resolved, raw json.RawMessage) (args A, err error) {
	if len(raw) == 0 || string(raw) == "null" {
		raw = json.RawMessage("{}")
	}
	var instance any
	if err := json.Unmarshal(raw, &instance); err != nil {
		return args, err
	}
	if err := schema.Validate(instance); err != nil {
		return args, errors.New(plainly(err.Error()))
	}
	err = json.Unmarshal(raw, &args)
	return args, err
}

var (
	validatorPath = regexp.MustCompile(`^(validating \S+: )*validating (root|\S*/properties/(\w+)\S*): `)
	wrongType     = regexp.MustCompile(`(?s)type: .* has type "(\w+)", want (one of )?"(.*)"$`)
	outOfRange    = regexp.MustCompile(`(min|max)imum: .*`)
)

// plainly rewords the validator's complaint, leaving out the offending value.
func plainly(complaint string) string {
	complaint = strings.TrimSpace(validatorPath.ReplaceAllString(complaint, "$3 "))
	return outOfRange.ReplaceAllString(wrongType.ReplaceAllString(complaint, "has the type $1, and must have $3"), "is out of range")
}

var schemas sync.Map // reflect.Type -> *jsonschema.Resolved

func schemaOf(t reflect.Type) *jsonschema.Resolved {
	if cached, ok := schemas.Load(t); ok {
		return cached.(*jsonschema.Resolved)
	}
	schema := lo.Must(jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[Priority]():        {Types: []string{"integer", "string"}},
	}}))
	// Null is not a way to leave an argument out: "tools": null could mean either
	// none or all.
	for _, property := range schema.Properties {
		if property.Types = lo.Without(property.Types, "null"); len(property.Types) <= 1 {
			property.Type, property.Types = lo.FirstOr(property.Types, property.Type), nil
		}
	}
	resolved := lo.Must(schema.Resolve(nil))
	schemas.Store(t, resolved)
	return resolved
}

// Priority is a number, or a word that stands for one.
type Priority int

// UnmarshalJSON implements [json.Unmarshaler].
func (p *Priority) UnmarshalJSON(data []byte) error {
	var word string
	if json.Unmarshal(data, &word) != nil {
		return json.Unmarshal(data, (*int)(p))
	}
	n, ok := api.PriorityWords()[strings.ToLower(word)]
	if !ok {
		return fmt.Errorf("priority is a number, or low, normal, high or urgent, not %q", word)
	}
	*p = Priority(n)
	return nil
}

// Options configure a server.
type Options struct {
	// Instructions tell a model what the tools are for.
	Instructions string
	// Unknown is the refusal of a call of a tool that is not offered. It must be set.
	Unknown func(name string) *api.Error
	// Refused, if set, is told of each refusal.
	Refused func(name string, why *api.Error)
}

// NewServer returns a server of the given tools. A call of any other is answered
// with a refusal, which an agent can act on, and not with a protocol error.
func NewServer(tools []Tool, o Options) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "baton", Version: "1"}, &mcp.ServerOptions{Instructions: o.Instructions})
	refuse := func(name string, why *api.Error) (*mcp.CallToolResult, error) {
		if o.Refused != nil {
			o.Refused(name, why)
		}
		return answer(nil, why)
	}
	for _, t := range tools {
		server.AddTool(&t.Tool,
			func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				reply, err := t.Call(ctx, req.Params.Arguments)
				if err != nil {
					return refuse(t.Name, api.AsError(err))
				}
				return answer(reply, nil)
			})
	}
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			call, ok := req.(*mcp.CallToolRequest)
			if ok && !slices.ContainsFunc(tools, func(t Tool) bool { return t.Name == call.Params.Name }) {
				return refuse(call.Params.Name, o.Unknown(call.Params.Name))
			}
			return next(ctx, method, req)
		}
	})
	return server
}

func answer(reply any, refusal error) (*mcp.CallToolResult, error) {
	if refusal != nil {
		reply = api.AsError(refusal)
	}
	var text strings.Builder
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false) // The reader is a model, and escapes cost it tokens.
	if err := enc.Encode(reply); err != nil {
		return nil, err
	}
	return &mcp.CallToolResult{IsError: refusal != nil, Content: []mcp.Content{&mcp.TextContent{Text: strings.TrimSpace(text.String())}}}, nil
}
