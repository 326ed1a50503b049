package roles

import (
	"regexp"
	"strings"

	"github.com/samber/lo"
)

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
// are such maps or the names of servers that it has configured elsewhere.
func (v value) servers() map[string]MCPServer {
	groups := []value{v}
	if v.kind == kindList {
		groups = v.elements()
	}
	servers := map[string]MCPServer{}
	for _, group := range groups {
		if group.kind == kindText {
			group.warn("%q is only a name, so the agent does not get this server; write its command or url under the name", group.text)
			continue
		}
		if !group.is(kindMap, "a map of servers by name") {
			continue
		}
		for _, f := range group.fields {
			entry := v.child(f.key, f.value)
			switch _, repeated := servers[f.key]; {
			case repeated:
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
