package roles

import (
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// This file describes role and plan files to editors. Which keys there are comes
// from the tables that decode them; what each means and looks like is here.

// shapes are the schemas of a table's keys, by name.
type shapes map[string]*jsonschema.Schema

// RoleSchema returns the JSON Schema of a role's keys. It is stricter than [Load],
// which forgives other spellings and only warns of an unknown key.
func RoleSchema() *jsonschema.Schema {
	s := roleKeys.object("A Baton role.", shapes{
		"name":              textShape("How teams and --role name it. Default: the file's name."),
		"description":       textShape("What it is for, as an orchestrator is told."),
		"skills":            namesShape("Skills in .claude/skills that the agent gets. Any other is only a label."),
		"mcp_servers":       serversShape(),
		"backend":           textShape("claude, codex, command, or one from the backends setting. Default: the parent's."),
		"model":             textShape("A model, a tier or inherit."),
		"command":           argvShape("For the command backend: the program and its arguments."),
		"env":               variablesShape("Variables that the agent gets."),
		"system_prompt":     textShape("The system prompt. In Markdown, the body is added to it."),
		"prompt_template":   textShape("Wraps the task's prompt, which it names as {{prompt}}."),
		"permissions":       permissionsShape("What it may do to issues and on the forge."),
		"priority":          priorityShape(),
		"team":              namesShape("The roles that it may hand work to."),
		"orchestrator_mode": choiceShape("The style of delegation that it is advised to prefer.", string(ModeRouter), string(ModePlanner)),
		"after_fan_out":     choiceShape("compile joins its children's results; resume lets it read them and go on.", string(api.FanInCompile), string(api.FanInResume)),
		"can_spawn":         flagShape("It may start helpers, never with more than its own grant."),
		"spawn_policy":      spawnPolicyShape(),
		"output_schema":     outputShape(),
		"verify":            verifyShape(),
		"cancelable":        flagShape("A parent agent may cancel its tasks."),
		"forkable":          flagShape("A parent agent may fork its tasks."),
		"dispatch": dispatchKeys.object("When the board starts a task for it.", shapes{
			"trigger":   choiceShape("What starts a task.", triggers...),
			"max":       countShape("How many of its tasks run at once.", 0),
			"pre_claim": flagShape("Claim an issue before the task starts."),
			"label":     textShape("Only issues with this label."),
		}, "trigger"),
		"tools":                    namesShape("The backend's own tools that it may use. Absent is all, and [] is none."),
		"disallowed_tools":         namesShape("The backend's own tools that it may not use."),
		"read_only":                flagShape("Its edits are refused or discarded."),
		"budget":                   moneyShape("USD, for it and its descendants."),
		"max_turns":                countShape("Model calls.", 1),
		"max_tokens":               countShape("Tokens, without cache reads.", 1),
		"max_duration_secs":        countShape("The agent's running time. Waiting does not count.", 1),
		"max_tasks":                countShape("Children that it may create.", 1),
		"max_resumes":              countShape("Times that it may go on with its children's results.", 0),
		"max_concurrent_subagents": countShape("Children that run at once.", 1),
	})
	for _, spelling := range []string{"maxTurns", "mcpServers", "disallowedTools"} {
		k, _ := roleKeys.find(spelling)
		s.Properties[spelling] = unsuggested(s.Properties[k.name].CloneSchemas())
	}
	return s
}

// PlanSchema returns the JSON Schema of a plan file.
func PlanSchema() *jsonschema.Schema {
	id := func(meaning string) *jsonschema.Schema { return shape(meaning, "string", "number") }
	dependsOn := shape("The steps that must be done first.", "array", "string", "number")
	dependsOn.Items = id("")
	steps := shape("The steps. Each is a task.", "array")
	steps.MinItems, steps.Items = new(1), stepKeys.object("", shapes{
		"id":            id("How other steps name it, and its task's title."),
		"role":          textShape("The role that takes it. Default: " + defaultStepRole + "."),
		"prompt":        textShape("What it should do."),
		"depends_on":    dependsOn,
		"priority":      priorityShape(),
		"output_schema": outputShape(),
		"verify":        verifyShape(),
		"retry":         retryKeys.object("What happens if it fails.", shapes{"max_attempts": countShape("Attempts in all.", 1)}),
		"approval":      flagShape("It waits for a person before it starts."),
	}, "id", "prompt")
	s := planKeys.object("A Baton plan.", shapes{
		"steps":                    steps,
		"title":                    textShape("The title of the plan's task."),
		"budget":                   moneyShape("USD, for all steps together."),
		"max_concurrent_subagents": countShape("Steps that run at once.", 1),
		"verify":                   verifyShape(),
	}, "steps")
	delete(s.Properties, "tasks") // The table has it only to refuse it.
	return s
}

// object is the schema of a map with t's keys and no others. A key without a shape
// takes any value.
func (t table[T]) object(meaning string, of shapes, required ...string) *jsonschema.Schema {
	s := shape(meaning, "object")
	s.Properties, s.Required, s.AdditionalProperties = shapes{}, required, &jsonschema.Schema{Not: &jsonschema.Schema{}}
	for _, k := range t.keys {
		if s.Properties[k.name] = lo.CoalesceOrEmpty(of[k.name], &jsonschema.Schema{}); k.set == nil {
			s.Properties[k.name] = unsuggested(&jsonschema.Schema{Description: "Baton ignores this key."})
		}
	}
	return s
}

// unsuggested keeps the language servers for YAML and JSON from offering a key.
func unsuggested(s *jsonschema.Schema) *jsonschema.Schema {
	s.Extra = map[string]any{"doNotSuggest": true}
	return s
}

func shape(meaning string, types ...string) *jsonschema.Schema {
	if len(types) == 1 {
		return &jsonschema.Schema{Description: meaning, Type: types[0]}
	}
	return &jsonschema.Schema{Description: meaning, Types: types}
}

func textShape(meaning string) *jsonschema.Schema { return shape(meaning, "string") }

func flagShape(meaning string) *jsonschema.Schema { return shape(meaning, "boolean") }

func countShape(meaning string, least float64) *jsonschema.Schema {
	return &jsonschema.Schema{Description: meaning, Type: "integer", Minimum: &least}
}

func moneyShape(meaning string) *jsonschema.Schema {
	return &jsonschema.Schema{Description: meaning, Type: "number", ExclusiveMinimum: new(0.0)}
}

func choiceShape(meaning string, words ...string) *jsonschema.Schema {
	return &jsonschema.Schema{Description: meaning, Enum: lo.ToAnySlice(words)}
}

func namesShape(meaning string) *jsonschema.Schema {
	return &jsonschema.Schema{Description: meaning, Types: []string{"array", "string"}, Items: textShape("")}
}

func literalShape() *jsonschema.Schema { return shape("", "string", "number", "boolean") }

func argvShape(meaning string) *jsonschema.Schema {
	return &jsonschema.Schema{Description: meaning, Type: "array", Items: literalShape()}
}

func variablesShape(meaning string) *jsonschema.Schema {
	return &jsonschema.Schema{Description: meaning, Type: "object", AdditionalProperties: literalShape()}
}

func permissionsShape(meaning string) *jsonschema.Schema {
	s := namesShape(meaning)
	s.Items = choiceShape("", slices.Concat(rolePermissions, []string{alwaysHeld})...)
	return s
}

func priorityShape() *jsonschema.Schema {
	words := slices.SortedFunc(slices.Values(lo.Keys(priorityWords)), func(a, b string) int { return priorityWords[a] - priorityWords[b] })
	return &jsonschema.Schema{Description: "Higher goes first.", AnyOf: []*jsonschema.Schema{shape("", "integer"), choiceShape("", words...)}}
}

func outputShape() *jsonschema.Schema {
	return shape("A JSON Schema that the result must meet.", "object")
}

func verifyShape() *jsonschema.Schema {
	s := shape("A command that must pass on the merged work: a line for the shell, or a program and its arguments.", "string", "array")
	s.Items = literalShape()
	return s
}

func spawnPolicyShape() *jsonschema.Schema {
	return spawnPolicyKeys.object("Lets it hand work off with queue_task, within these bounds.", shapes{
		"max_tasks":       countShape("Tasks that it may queue.", 1),
		"backends":        namesShape("The backends that it may choose."),
		"models":          namesShape("The models and tiers that it may choose."),
		"tools":           permissionsShape("The permissions that it may grant."),
		"repos":           namesShape("The repositories that it may choose, as owner/name."),
		"allow_pre_claim": flagShape("It may claim an issue for the task."),
		"max_budget":      moneyShape("USD, for each task."),
		"priority":        priorityShape(),
		"read_only":       flagShape("Whether the tasks are read-only."),
	})
}

func serversShape() *jsonschema.Schema {
	byName := &jsonschema.Schema{Types: []string{"object", "string"}, AdditionalProperties: serverKeys.object("", shapes{
		"command": textShape("The program of a server on stdio."),
		"args":    argvShape("Its arguments."),
		"env":     variablesShape("Its variables."),
		"url":     textShape("The address of a server on HTTP."),
		"headers": variablesShape("Sent with each request."),
		"type":    choiceShape("Default: stdio with a command, http with a url.", serverTypes...),
	})}
	s := shape("MCP servers that the agent gets, by name, as in .mcp.json.", "object", "array")
	s.AdditionalProperties, s.Items = byName.AdditionalProperties.CloneSchemas(), byName
	return s
}
