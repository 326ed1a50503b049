package roles

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

const (
	maxNameBytes = 100
	maxCount     = 1_000_000_000 // as seconds, it still fits a time.Duration
)

// roleKeys is the schema of a role.
var roleKeys = newTable([]key[Role]{
	{name: "name", set: func(r *Role, v value) { r.Name = v.word() }},
	{name: "description", set: func(r *Role, v value) { r.Description = v.word() }},
	{name: "skills", set: func(r *Role, v value) { r.Skills = lo.Uniq(v.list()) }},
	{name: "mcp_servers", set: func(r *Role, v value) { r.MCPServers = v.servers() }},
	{name: "backend", set: func(r *Role, v value) { r.Backend = strings.ToLower(v.word()) }},
	{name: "model", set: func(r *Role, v value) { r.Model = v.word() }},
	{name: "command", set: func(r *Role, v value) { r.Command = v.argv() }},
	{name: "env", set: func(r *Role, v value) { r.Env = v.variables() }},
	{name: "system_prompt", set: func(r *Role, v value) { r.SystemPrompt = v.template(v.word()) }},
	{name: "prompt_template", set: func(r *Role, v value) { r.PromptTemplate = v.template(v.prose()) }},
	{name: "permissions", set: func(r *Role, v value) { r.Permissions = v.permissions(rolePermissions) }},
	{name: "priority", set: func(r *Role, v value) { r.Priority = new(v.priority()) }},
	{name: "team", set: func(r *Role, v value) { r.Team = lo.UniqBy(v.list(), foldName) }},
	{name: "orchestrator_mode", set: func(r *Role, v value) {
		r.OrchestratorMode = Mode(v.oneOf(string(ModeRouter), string(ModePlanner)))
	}},
	{name: "after_fan_out", set: func(r *Role, v value) {
		r.AfterFanOut = api.FanIn(v.oneOf(string(api.FanInCompile), string(api.FanInResume)))
	}},
	{name: "can_spawn", set: func(r *Role, v value) { r.CanSpawn = v.flag() }},
	{name: "spawn_policy", set: func(r *Role, v value) { r.SpawnPolicy = v.spawnPolicy() }},
	{name: "output_schema", set: func(r *Role, v value) { r.OutputSchema = v.schema() }},
	{name: "verify", set: func(r *Role, v value) { r.Verify = v.shellOrArgv() }},
	{name: "cancelable", set: func(r *Role, v value) { r.Cancelable = v.flag() }},
	{name: "forkable", set: func(r *Role, v value) { r.Forkable = v.flag() }},
	{name: "dispatch", set: func(r *Role, v value) { r.Dispatch = v.dispatch() }},

	{name: "tools", limit: true, set: func(r *Role, v value) {
		if r.Tools = v.tools(); slices.Equal(r.Tools, []string{"*"}) {
			r.Tools = nil
		}
	}},
	{name: "disallowed_tools", limit: true, set: func(r *Role, v value) { r.DisallowedTools = v.tools() }},
	{name: "read_only", limit: true, set: func(r *Role, v value) { r.ReadOnly = v.flag() }},
	{name: "budget", limit: true, set: func(r *Role, v value) { r.Budget = new(v.money()) }},
	{name: "max_turns", limit: true, set: func(r *Role, v value) { r.MaxTurns = new(v.whole(1, maxCount)) }},
	{name: "max_tokens", limit: true, set: func(r *Role, v value) { r.MaxTokens = new(v.whole(1, 1000*maxCount)) }},
	{name: "max_duration_secs", limit: true, set: func(r *Role, v value) { r.MaxDurationSecs = new(v.whole(1, maxCount)) }},
	{name: "max_tasks", limit: true, set: func(r *Role, v value) { r.MaxTasks = new(v.count(1, api.MaxChildren)) }},
	{name: "max_resumes", limit: true, set: func(r *Role, v value) { r.MaxResumes = new(v.count(0, maxCount)) }},
	{name: "max_concurrent_subagents", limit: true, set: func(r *Role, v value) {
		r.MaxConcurrentSubagents = new(v.count(1, api.MaxChildren))
	}},

	// Claude Code's other keys, and the one that editors use.
	{name: "permissionMode", limit: true},
	{name: "hooks", limit: true},
	{name: "allowed-tools", limit: true},
	{name: "background"},
	{name: "color"},
	{name: "effort"},
	{name: "initialPrompt"},
	{name: "isolation"},
	{name: "memory"},
	{name: "$schema"},
})

// decodeRole lays the keys of root over r, and checks them against each other.
// It returns the values by key.
func (d *decoder) decodeRole(root *node, r *Role) map[string]value {
	set := roleKeys.decode(value{node: root, d: d}, r, unknownWarns)
	if tools := set["tools"]; tools.node != nil && tools.kind == kindNull && tools.text == "" {
		tools.warn("has no value, so the agent gets every tool; write [] for none, or remove the key")
	}
	checkKeys(set, r)
	return set
}

// checkKeys settles r's backend, and reports the keys of set that cannot take effect.
func checkKeys(set map[string]value, r *Role) {
	if r.Backend == "" && len(r.Command) > 0 {
		r.Backend = api.BackendCommand
	}
	if backend := set["backend"]; backend.present() {
		switch {
		case r.Backend == api.BackendCommand && r.Command == nil:
			backend.fail("is command, but no command is set; add one, such as command: [sh, agent.sh]")
		case r.Backend != api.BackendCommand && len(r.Command) > 0:
			backend.warn("is %s, which ignores command; remove one of the two", r.Backend)
		}
	}
}

func validName(name string) bool {
	return name != "" && len(name) <= maxNameBytes && !strings.ContainsFunc(name, unicode.IsControl)
}

// tools splits at commas and spaces outside parentheses. A list is joined
// first, because YAML itself cuts [Agent(a, b)] in two.
func (v value) tools() []string {
	text := v.text
	if v.kind != kindText {
		text = strings.Join(v.list(), ", ")
	}
	tools, depth, start := []string{}, 0, 0
	for i, c := range text + "," {
		switch {
		case c == '(':
			depth++
		case c == ')':
			depth--
		case depth == 0 && (c == ',' || unicode.IsSpace(c)):
			tools, start = append(tools, strings.Trim(text[start:i], `"'`)), i+utf8.RuneLen(c)
		}
	}
	if depth != 0 {
		v.fail("the parentheses in %q do not match; close them, and put the value in quotes", api.Clip(text[start:], 60))
	}
	return lo.Uniq(lo.Compact(tools))
}

// shellOrArgv reads a command, which as text is a line for the shell.
func (v value) shellOrArgv() []string {
	if v.kind == kindText && !blank(v.text) {
		return []string{"sh", "-c", v.literal()}
	}
	return v.argv()
}
