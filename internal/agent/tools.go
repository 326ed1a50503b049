package agent

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
)

// A role names its tools as Claude Code does. This file reads those names, and the
// other backends translate the result.

var (
	editingTools = []string{"Edit", "Write", "NotebookEdit"}
	// workingTools are all that a role can get of the CLI's own. It is a list of
	// what is allowed, so that a new way to start or schedule agents, which would
	// pass by Baton's gate, is off without being known here.
	workingTools = slices.Concat(editingTools, []string{
		"Bash", "Read", "Glob", "Grep", "WebFetch", "WebSearch", "Skill", "ListMcpResourcesTool", "ReadMcpResourceTool",
	})

	notInToolName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)
)

const (
	mcpPrefix = "mcp__"
	// batonServer is the name under which an agent knows Baton's MCP server.
	batonServer = "baton"
)

// A toolSet is a role's limits in Claude Code's terms.
type toolSet struct {
	offered     []string // the CLI's own tools that the model sees
	allow, deny []string // permission rules; a call that none allows is refused
	warnings    []string
}

func selectTools(role *roles.Role, readOnly bool) toolSet {
	var set toolSet
	withheld := map[string]bool{}
	for _, name := range editingTools {
		withheld[name] = readOnly
	}
	for _, entry := range role.DisallowedTools {
		switch name, pattern, ok := parseRule(entry); {
		case name == "*":
			for _, name := range workingTools {
				withheld[name] = true
			}
			fallthrough
		case name == mcpPrefix+"*": // as it stands it would take Baton's tools too
			set.deny = append(set.deny, serverRules(role)...)
		case strings.HasPrefix(name, mcpPrefix):
			set.deny = append(set.deny, name)
		case !ok || pattern == "": // a rule that cannot be read denies the whole tool
			withheld[name] = true
		case slices.Contains(workingTools, name):
			set.deny = append(set.deny, rule(name, pattern))
		}
	}

	wanted := role.Tools
	if wanted == nil || slices.Contains(wanted, "*") {
		wanted = slices.Concat(workingTools, lo.Without(wanted, "*"))
	}
	var unavailable []string
	named := map[string][]string{} // MCP tools, by their server's rule
	servers := append(serverRules(role), serverRule(batonServer))
	for _, entry := range wanted {
		name, pattern, ok := parseRule(entry)
		server, isMCP := lo.Find(servers, func(s string) bool { return name == s || strings.HasPrefix(name, s+"__") })
		switch {
		case ok && isMCP:
			named[server] = append(named[server], name)
		case !ok || !slices.Contains(workingTools, name):
			unavailable = append(unavailable, entry)
		case !withheld[name]:
			set.offered, set.allow = append(set.offered, name), append(set.allow, rule(name, pattern))
		}
	}
	set.offered = lo.Uniq(set.offered)
	set.addServers(role, named)
	if len(unavailable) > 0 {
		set.warnings = []string{fmt.Sprintf("role %q lists tools that its agent does not get: %s; it may list %s and those of its mcp_servers",
			role.Name, strings.Join(unavailable, ", "), strings.Join(workingTools, ", "))}
	}
	return set
}

// addServers allows all of a server's tools, unless the role names some of them.
func (set *toolSet) addServers(role *roles.Role, named map[string][]string) {
	set.allow = append(set.allow, serverRule(batonServer))
	for _, name := range slices.Sorted(maps.Keys(role.MCPServers)) {
		server := serverRule(name)
		listed := named[server]
		if listed == nil || slices.Contains(listed, server) {
			set.allow = append(set.allow, server)
			continue
		}
		set.allow = append(set.allow, listed...)
		// The others would be refused anyway. Denying them also hides them.
		for _, tool := range role.MCPServers[name].Tools {
			if tool = server + "__" + notInToolName.ReplaceAllString(tool, "_"); !lists(listed, tool) {
				set.deny = append(set.deny, tool)
			}
		}
	}
}

// parseRule splits "bash(git diff:*)" into "Bash" and "(git diff:*)".
func parseRule(entry string) (name, pattern string, ok bool) {
	name = strings.TrimSpace(entry)
	if i := strings.Index(name, "("); i >= 0 {
		name, pattern = strings.TrimSpace(name[:i]), name[i:]
	}
	if strings.EqualFold(name, "MultiEdit") { // merged into Edit
		name = "Edit"
	}
	name = lo.FindOrElse(workingTools, name, func(tool string) bool { return strings.EqualFold(tool, name) })
	return name, pattern, pattern == "" || strings.HasSuffix(pattern, ")")
}

// rule returns what the CLI needs to hear for a tool and a pattern. It matches
// the paths of every editing tool against the rules for Edit.
func rule(name, pattern string) string {
	if pattern != "" && slices.Contains(editingTools, name) {
		name = "Edit"
	}
	return name + pattern
}

func serverRule(name string) string { return mcpPrefix + notInToolName.ReplaceAllString(name, "_") }

func serverRules(role *roles.Role) []string {
	return lo.Map(slices.Sorted(maps.Keys(role.MCPServers)), func(name string, _ int) string { return serverRule(name) })
}

// offers reports whether the model gets any of the tools.
func (set *toolSet) offers(tools ...string) bool { return lo.Some(set.offered, tools) }

// grants reports whether the role has all of a tool, with no pattern to narrow it.
func (set toolSet) grants(tool string) bool {
	narrowed := strings.TrimSuffix(rule(tool, "()"), ")")
	return slices.Contains(set.allow, tool) && !slices.ContainsFunc(set.deny, func(r string) bool { return strings.HasPrefix(r, narrowed) })
}

func (set toolSet) grantsMCP(tool string) bool {
	covers := func(rule string) bool {
		return strings.HasPrefix(tool, rule+"__") && strings.Count(rule, "__") == 1 || lists([]string{rule}, tool)
	}
	return slices.ContainsFunc(set.allow, covers) && !slices.ContainsFunc(set.deny, covers)
}

// HasShell reports whether a role's tools let its agent run any command.
func HasShell(role *roles.Role) bool { return selectTools(role, role.ReadOnly).grants("Bash") }

func checkServerNames(role *roles.Role) error {
	for name := range role.MCPServers {
		if serverRule(name) == serverRule(batonServer) {
			return api.Errorf(api.CodeBadFile, "role %q has an MCP server named %q, which is the name of Baton's own; rename it", role.Name, name)
		}
	}
	return nil
}
