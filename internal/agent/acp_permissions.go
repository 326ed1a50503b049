package agent

import (
	"maps"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"
	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// kindTools has, for each kind of call in the protocol, the tools of which a role needs one.
var kindTools = map[acp.ToolKind][]string{
	acp.ToolKindRead:    {"Read"},
	acp.ToolKindSearch:  {"Glob", "Grep", "WebSearch"},
	acp.ToolKindEdit:    {"Edit", "Write"},
	acp.ToolKindDelete:  {"Edit", "Write"},
	acp.ToolKindMove:    {"Edit", "Write"},
	acp.ToolKindExecute: {"Bash"},
	acp.ToolKindFetch:   {"WebFetch", "WebSearch"},
}

// subagentTools are names under which agents start agents, past Baton's gate.
var subagentTools = []string{"task", "agent", "subagent", "invoke_agent", "spawn_agent"}

// decide answers a request for permission. It never answers "always", which the
// agent might remember for another role.
func (r *acpRun) decide(request acp.RequestPermissionRequest) acp.RequestPermissionOutcome {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.steps.prompting {
		r.countCall() // while the agent waits, so that it is stopped before the next
	}
	if r.running.Err() != nil || !r.steps.prompting {
		return acp.NewRequestPermissionOutcomeCancelled()
	}
	c := r.describe(request.ToolCall)
	r.show(c)
	c.asked = true
	want := acp.PermissionOptionKindAllowOnce
	if !r.permits(c) && !r.matchedByPolicy(c) {
		want = acp.PermissionOptionKindRejectOnce
		r.turn.step(api.EventNote, "", "the role does not allow this call: "+c.title)
	} else if why := r.refusal(c, request.ToolCall); why != "" {
		want = acp.PermissionOptionKindRejectOnce
		r.turn.step(api.EventNote, "", "a hook refuses this call: "+c.title+" ("+why+")")
	}
	if option, ok := lo.Find(request.Options, func(o acp.PermissionOption) bool { return o.Kind == want }); ok {
		return acp.NewRequestPermissionOutcomeSelected(option.OptionId)
	}
	r.turn.step(api.EventNote, "", "the call is cancelled, because the agent has no answer that holds for one call only: "+c.title)
	return acp.NewRequestPermissionOutcomeCancelled()
}

func (r *acpRun) permits(c *acpCall) bool {
	switch {
	case c.mcp != "":
		return r.tools.grantsMCP(c.mcp)
	case c.kind == acp.ToolKindSwitchMode, slices.Contains(subagentTools, strings.ToLower(c.name)):
		return false
	case slices.Contains(workingTools, c.name):
		return r.tools.grants(c.name)
	case kindTools[c.kind] != nil:
		return slices.ContainsFunc(kindTools[c.kind], r.tools.grants)
	}
	// A call of no known kind might do anything.
	return c.kind == acp.ToolKindThink || lo.EveryBy(workingTools, r.tools.grants)
}

// audit stops an agent that has, without asking, done what the role has no tool for.
func (r *acpRun) audit(c *acpCall) {
	if needs := kindTools[c.kind]; !c.asked && c.mcp == "" && needs != nil && !r.tools.offers(needs...) {
		r.fail(api.Errorf(api.CodeNotAllowed, "%s made a call of kind %q (%s) without asking, and role %q does not allow it; set the agent to ask before every tool, or widen the role",
			r.name, c.kind, api.Clip(c.title, 200), r.turn.Role.Name))
	}
}

// mcpTool recognises a call of one of the turn's MCP servers. The protocol has no
// field for that, so it goes by the usual ways to name one. A title counts only
// for a call of no kind, since that of a command or a file is the model's to choose.
func (r *acpRun) mcpTool(c *acpCall) string {
	name := c.name
	if name == "" && (c.kind == "" || c.kind == acp.ToolKindOther) {
		name = c.title
	}
	for _, server := range append(slices.Sorted(maps.Keys(r.turn.Role.MCPServers)), batonServer) {
		for _, prefix := range []string{serverRule(server) + "__", "mcp_" + server + "_", "mcp." + server + ".", server + "/", server + "__"} {
			if tool, ok := strings.CutPrefix(name, prefix); ok && !notInToolName.MatchString(tool) {
				return serverRule(server) + "__" + tool
			}
		}
	}
	return ""
}
