package agent

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
)

// Codex has a shell, a patch tool that cannot be taken away, and a web search.
func (codex) Unenforced(role *roles.Role) (gaps []Gap) {
	set := selectTools(role, role.ReadOnly)
	key := lo.Ternary(role.Tools != nil, "tools", "disallowed_tools")
	hasPattern := func(rule string) bool { return strings.Contains(rule, "(") }
	if rule, found := lo.Find(set.allow, hasPattern); found {
		gaps = append(gaps, Gap{"tools", "Codex would ignore the pattern in " + rule + "; name the whole tool, or use another backend", true})
	}
	if rule, found := lo.Find(set.deny, hasPattern); found {
		gaps = append(gaps, Gap{"disallowed_tools", "Codex would ignore the pattern in " + rule + "; name the whole tool, or use another backend", true})
	}
	if rule, found := lo.Find(set.deny, func(rule string) bool {
		return strings.HasPrefix(rule, mcpPrefix) && strings.Contains(strings.TrimSuffix(rule, "__*"), "*")
	}); found {
		gaps = append(gaps, Gap{"disallowed_tools", "Codex would ignore the wildcard in " + rule + "; name each tool, or the whole server", true})
	}
	switch shell := set.offers("Bash"); {
	case !shell && set.offers("Read", "Grep", "Glob"):
		gaps = append(gaps, Gap{key, "Codex reads files only through its shell; allow Bash (with read_only, it cannot change the workspace), or use another backend", true})
	case shell && !role.ReadOnly && !set.offers(editingTools...):
		gaps = append(gaps, Gap{key, "Codex keeps its patch tool, which changes no more than Bash can; set read_only to protect the workspace", false})
	}
	return gaps
}

// limitTools gives the thread the role's tools and servers, and no others.
func (s *codexSession) limitTools(p *codexThreadParams, user codexUser) {
	set := selectTools(s.turn.Role, s.turn.ReadOnly)
	s.warnings = append(s.warnings, set.warnings...)
	if !set.offers("Bash") {
		p.Config["features.shell_tool"] = false
	}
	if !set.offers("Read") {
		p.Config["features.view_image"] = false
	}
	if !set.offers("WebSearch") {
		p.Config["web_search"] = "disabled"
	}

	// With `sandbox: off`, Codex's own only keeps a workspace read-only, and hides the files
	// that the user's settings deny. More would keep builds from their caches.
	files := lo.SliceToMap(s.turn.Setup.codexHidden(s.turn), func(path string) (string, string) { return path, "deny" })
	if s.turn.ReadOnly {
		files[s.turn.Dir] = "read"
	}
	switch {
	case !set.offers("Bash") && !set.offers(editingTools...):
		p.Permissions = ":read-only"
	case s.turn.Fallback != nil:
		p.Permissions, p.Config["permissions.baton"] = "baton", s.turn.Fallback.codexProfile(files)
	case len(files) > 0 && !s.turn.Confined: // it cannot always start inside Baton's, which does both
		p.Permissions = "baton"
		p.Config["permissions.baton"] = codexConfig{
			"filesystem": lo.Assign(files, map[string]string{
				// Unless these are named, a Codex that is root makes them in order to protect them, and can leave them behind.
				":root": "write", "/.git": "write", "/.codex": "write", "/.agents": "write", "/.aws": "write",
			}),
			"network": codexConfig{"enabled": true},
		}
	default:
		p.Permissions = ":danger-full-access"
	}
	p.Config["mcp_servers"] = s.mcpServers(set, user)
}

type codexServer struct {
	Enabled  bool `json:"enabled"`
	Required bool `json:"required,omitempty"`

	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	EnvVars []string          `json:"env_vars,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"http_headers,omitempty"`
	Token   string            `json:"bearer_token_env_var,omitempty"`

	Only     []string `json:"enabled_tools,omitempty"`
	Not      []string `json:"disabled_tools,omitempty"`
	Approval string   `json:"default_tools_approval_mode,omitempty"`
	OmitFrom []string `json:"omit_tools_from,omitempty"`
	Startup  float64  `json:"startup_timeout_sec,omitempty"`
	Timeout  float64  `json:"tool_timeout_sec,omitempty"`
}

func (s *codexSession) mcpServers(set toolSet, user codexUser) map[string]codexServer {
	servers := lo.MapValues(user.Config.Servers, func(struct{}, string) codexServer { return codexServer{} })
	s.servers = map[string]string{}
	add := func(name string, server codexServer) {
		server.Enabled, server.Approval, server.OmitFrom = true, "approve", []string{"deferred", "code_mode"}
		server.Startup, server.Timeout = 30, time.Hour.Seconds()
		// Codex would merge it with a server of the user's that has the same name.
		free := notInToolName.ReplaceAllString(name, "_")
		for lo.HasKey(servers, free) {
			free += "2"
		}
		servers[free], s.servers[free] = server, name
	}
	if not, none := toolsOf(batonServer, roles.MCPServer{}, set.deny); s.turn.ToolsURL != "" && !none {
		add(batonServer, codexServer{URL: s.turn.ToolsURL, Token: api.EnvMCPToken, Required: true, Not: not})
	}
	for _, name := range slices.Sorted(maps.Keys(s.turn.Role.MCPServers)) {
		written := s.turn.Role.MCPServers[name]
		only, all := toolsOf(name, written, set.allow)
		not, none := toolsOf(name, written, set.deny)
		if none || !all && len(only) == 0 {
			continue
		}
		expand := func(text string) string { return ExpandVariables(text, s.turn.Env) }
		server := codexServer{
			Command: expand(written.Command), Args: lo.Map(written.Args, func(v string, _ int) string { return expand(v) }),
			Env:     lo.MapValues(written.Env, func(v, _ string) string { return expand(v) }),
			URL:     expand(written.URL),
			Headers: lo.MapValues(written.Headers, func(v, _ string) string { return expand(v) }),
			Only:    lo.Ternary(all, nil, only), Not: not,
		}
		if server.Command != "" { // Codex would give it only a few of the agent's variables
			server.EnvVars = lo.Uniq(lo.Map(s.turn.Env, func(entry string, _ int) string { return strings.SplitN(entry, "=", 2)[0] }))
		}
		add(name, server)
	}
	return servers
}

// toolsOf returns the server's own names for the tools that the rules cover, or
// reports that they cover all.
func toolsOf(name string, server roles.MCPServer, rules []string) (tools []string, all bool) {
	for _, rule := range rules {
		tool, ours := strings.CutPrefix(rule, serverRule(name)+"__")
		if rule == serverRule(name) || ours && tool == "*" {
			return nil, true
		} else if ours {
			tools = append(append(tools, tool), lo.Filter(server.Tools, func(own string, _ int) bool {
				return lists([]string{tool}, notInToolName.ReplaceAllString(own, "_"))
			})...)
		}
	}
	return lo.Uniq(tools), false
}
