package roles

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// serversFile is where a project defines servers that a role may name.
const serversFile = ".mcp.json"

var serverName = regexp.MustCompile(`^[\w.-]+$`)

var serverTypes = []string{"stdio", "http", "streamable-http", "sse"}

var serverKeys = newTable([]key[MCPServer]{
	{name: "command", set: func(s *MCPServer, v value) { s.Command = v.word() }},
	{name: "args", set: func(s *MCPServer, v value) { s.Args = v.arguments() }},
	{name: "env", set: func(s *MCPServer, v value) { s.Env = v.variables() }},
	{name: "url", set: func(s *MCPServer, v value) { s.URL = v.word() }},
	{name: "headers", set: func(s *MCPServer, v value) { s.Headers = v.variables() }},
	{name: "type", set: func(s *MCPServer, v value) {
		s.Type = strings.TrimPrefix(v.oneOf(serverTypes...), "streamable-")
	}},
})

// servers reads a map of servers by name, or Claude Code's list, whose items
// are such maps or the names of servers in the project's .mcp.json.
func (v value) servers() map[string]MCPServer {
	groups := []value{v}
	if v.kind == kindList {
		groups = v.elements()
	}
	servers := map[string]MCPServer{}
	for _, group := range groups {
		if group.kind == kindText {
			if _, defined := servers[group.text]; !defined {
				servers[group.text] = MCPServer{From: serversFile}
			}
			continue
		}
		if !group.is(kindMap, "a map of servers by name") {
			continue
		}
		for _, f := range group.fields {
			entry := v.child(f.key, f.value)
			switch earlier, repeated := servers[f.key]; {
			case repeated && earlier.From == "":
				v.d.fail(f.position, entry.path, "is defined twice; keep one of them")
			case strings.EqualFold(f.key, "baton"):
				v.d.fail(f.position, entry.path, "Baton's own server has this name; choose another")
			case !serverName.MatchString(f.key):
				v.d.fail(f.position, entry.path, "a server's name becomes part of its tools' names; use only letters, digits, _, - and .")
			}
			servers[f.key] = entry.server()
		}
	}
	return servers
}

func (v value) server() MCPServer {
	var s MCPServer
	serverKeys.decode(v, &s, unknownWarns)
	if s.Type == "" {
		s.Type = lo.Ternary(s.URL == "", "stdio", "http")
	}
	switch {
	case v.kind != kindMap:
	case (s.Command == "") == (s.URL == ""):
		v.fail("give the server either a command or a url")
	case (s.Type == "stdio") != (s.URL == ""):
		v.fail("type stdio goes with a command, and http or sse with a url; correct the type or remove it")
	}
	return s
}

// A projectServer is an entry of .mcp.json, or the first thing that is wrong with it.
type projectServer struct {
	MCPServer
	problem *problem
}

// readServers reads the .mcp.json in dir, if there is one. A broken entry spoils no other.
func readServers(dir string) (map[string]projectServer, *problem) {
	if _, err := os.Stat(filepath.Join(dir, serversFile)); missing(err) {
		return nil, nil
	}
	text, p := readText(os.DirFS(dir), serversFile)
	if p != nil {
		return nil, p
	}
	root, p := parseJSON(text)
	if p != nil {
		return nil, p
	}
	servers := map[string]projectServer{}
	if all, ok := lo.Find(root.fields, func(f field) bool { return f.key == "mcpServers" }); ok {
		for _, f := range all.value.fields {
			var d decoder
			one := value{node: &node{kind: kindMap, fields: []field{f}}, d: &d, path: all.key}.servers()
			servers[f.key] = projectServer{one[f.key], lo.FirstOrEmpty(d.errors)}
		}
	}
	return servers, nil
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
			why = p.in(path)
		} else if ok {
			server.From = serversFile
			servers[name] = server.MCPServer
			continue
		}
		delete(servers, name)
		if len(warnings) < maxProblems {
			warnings = append(warnings, fmt.Sprintf("%s: the agent does not get the MCP server %.100q: %s", r.File, name, why))
		}
	}
	return servers, warnings
}
