package roles

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/samber/lo"

	"github.com/baton/baton/internal/decode"
)

// serversFile is where a project defines servers that a role may name.
const serversFile = ".mcp.json"

var serverName = regexp.MustCompile(`^[\w.-]+$`)

var serverKeys = decode.Keys{
	{Name: "command", Type: decode.Word, Doc: "The program of a server on stdio."},
	{Name: "args", Type: decode.Arguments, Doc: "Its arguments."},
	{Name: "env", Type: decode.Variables, Doc: "Its variables."},
	{Name: "url", Type: decode.Word, Doc: "The address of a server on HTTP."},
	{Name: "headers", Type: decode.Variables, Doc: "Sent with each request."},
	{Name: "type", Type: decode.OneOf("stdio", "http", "streamable-http", "sse"), Doc: "Default: stdio with a command, http with a url."},
}

func serversSchema() *jsonschema.Schema {
	s := decode.Shape(decode.Shape(nil, "object", "string"), "object", "array")
	s.AdditionalProperties, s.Items.AdditionalProperties = serverKeys.Schema(""), serverKeys.Schema("")
	return s
}

// servers reads a map of servers by name, or Claude Code's list, whose items
// are such maps or the names of servers in the project's .mcp.json.
func servers(v decode.Value) map[string]MCPServer {
	groups := []decode.Value{v}
	if v.Kind == decode.KindList {
		groups = v.Elements()
	}
	servers := map[string]MCPServer{}
	for _, group := range groups {
		if group.Kind == decode.KindText {
			if _, defined := servers[group.Text]; !defined {
				servers[group.Text] = MCPServer{From: serversFile}
			}
			continue
		}
		if !group.Is(decode.KindMap, "a map of servers by name") {
			continue
		}
		for _, f := range group.Fields {
			entry := v.Child(f)
			switch earlier, repeated := servers[f.Key]; {
			case repeated && earlier.From == "":
				v.D.Fail(f.Position, entry.Path, "is defined twice; keep one of them")
			case strings.EqualFold(f.Key, "baton"):
				v.D.Fail(f.Position, entry.Path, "Baton's own server has this name; choose another")
			case !serverName.MatchString(f.Key):
				v.D.Fail(f.Position, entry.Path, "a server's name becomes part of its tools' names; use only letters, digits, _, - and .")
			}
			servers[f.Key] = server(entry)
		}
	}
	return servers
}

func server(v decode.Value) MCPServer {
	var s MCPServer
	serverKeys.Decode(v, &s, decode.UnknownWarns)
	if s.Type = strings.TrimPrefix(s.Type, "streamable-"); s.Type == "" {
		s.Type = lo.Ternary(s.URL == "", "stdio", "http")
	}
	switch {
	case v.Kind != decode.KindMap:
	case (s.Command == "") == (s.URL == ""):
		v.Fail("give the server either a command or a url")
	case (s.Type == "stdio") != (s.URL == ""):
		v.Fail("type stdio goes with a command, and http or sse with a url; correct the type or remove it")
	}
	return s
}

// A projectServer is an entry of .mcp.json, or the first thing that is wrong with it.
type projectServer struct {
	MCPServer
	problem *decode.Problem
}

// readServers reads the .mcp.json in dir, if there is one. A broken entry spoils no other.
func readServers(dir string) (map[string]projectServer, *decode.Problem) {
	if _, err := os.Stat(filepath.Join(dir, serversFile)); missing(err) {
		return nil, nil
	}
	text, p := decode.ReadFile(os.DirFS(dir), serversFile)
	if p != nil {
		return nil, p
	}
	root, p := decode.JSON(text)
	if p != nil {
		return nil, p
	}
	defined := map[string]projectServer{}
	if all, ok := lo.Find(root.Fields, func(f decode.Field) bool { return f.Key == "mcpServers" }); ok {
		for _, f := range all.Value.Fields {
			var d decode.Decoder
			one := servers(decode.Value{Node: &decode.Node{Kind: decode.KindMap, Fields: []decode.Field{f}}, D: &d, Path: all.Key})
			defined[f.Key] = projectServer{one[f.Key], lo.FirstOrEmpty(d.Errors)}
		}
	}
	return defined, nil
}

// serversOf returns a role's servers with those that it only names filled in, and says which it cannot have.
func (l *Library) serversOf(r *Role) (servers map[string]MCPServer, warnings []string) {
	servers = maps.Clone(r.MCPServers)
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		if servers[name].From == "" {
			continue
		}
		path := filepath.Join(l.dir, serversFile)
		defined, p := l.servers()
		server, ok := defined[name]
		why := fmt.Sprintf("%s does not define it; add it there, or write its command or url under the name", path)
		if p = lo.CoalesceOrEmpty(p, server.problem); p != nil {
			why = p.In(path)
		} else if ok {
			server.From = serversFile
			servers[name] = server.MCPServer
			continue
		}
		delete(servers, name)
		if len(warnings) < decode.MaxProblems {
			warnings = append(warnings, fmt.Sprintf("%s: the agent does not get the MCP server %.100q: %s", r.File, name, why))
		}
	}
	return servers, warnings
}
