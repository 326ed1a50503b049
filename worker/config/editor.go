package config

import (
	"cmp"
	"errors"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/samber/lo"
	"go.yaml.in/yaml/v3"
)

// meanings are what an editor says of a setting, by its path.
var meanings = map[string]string{
	"orchestration":                           "The bounds of every tree of tasks.",
	"orchestration.max_depth":                 "Levels of tasks below the root.",
	"orchestration.max_resumes":               "Times that a task may go on with its children's results.",
	"orchestration.max_tasks":                 "Children that one agent may create.",
	"orchestration.max_concurrent_subagents":  "Children of one task that run at once.",
	"orchestration.default_max_duration_secs": "An agent's running time. Waiting does not count.",
	"orchestration.leak_reminder_max":         "Reminders for an agent that finishes while its helpers run.",
	"orchestration.max_generations":           "Agents between an issue and a person, before it waits for one.",
	"orchestration.max_hand_backs":            "Times that an issue is handed back, before it waits for a person.",

	"tiers":             "Names for models, which roles may use.",
	"instructions":      "Files of the project that agents are given.",
	"verify":            "The project's check, such as npm test. Work that fails it is not done, and is not merged.",
	"notify":            "Runs when a task needs a person, and when a root ends.",
	"workspace":         "What makes a new worktree buildable.",
	"workspace.setup":   "Runs once in each new worktree.",
	"workspace.copy":    "Untracked files that each worktree gets, and that are never committed.",
	"repo":              "Where pull requests go.",
	"daily_budget":      "What work that no person started may spend in a day.",
	"members":           "The named seats that claim issues.",
	"worker.max_agents": "Agent processes at once.",
	"worker.listen":     "Where the worker answers health checks.",
	"pass_env":          "The worker's variables that agents get.",
	"store":             "Where prompts, results and transcripts are kept.",
	"prices":            "USD per million tokens, by model.",
	"sandbox":           "Whether agents are confined.",
	"sandbox_writable":  "What agents may write outside their workspace.",
	"sandbox_hidden":    "What agents may not read.",
	"projects":          "Where the worker clones each named project from.",
	"backends":          "Agent programs beside the built-in ones, by name.",
	"forge":             "Where pull requests go, and how the worker logs in there.",
}

// Schema returns the JSON Schema of a settings file, for editors. The keys are
// those that the loader checks, and the types those of [Settings].
func Schema() *jsonschema.Schema {
	s := schema.describe("", reflect.TypeFor[Settings]())
	s.Description = "Baton's settings."
	return s
}

// describe returns the schema of the key at path, whose value decodes into a t.
func (k key) describe(path string, t reflect.Type) *jsonschema.Schema {
	s := &jsonschema.Schema{}
	says := []string{meanings[path], lo.Ternary(k.machine, "Only in the home's config.yaml.", "")}
	switch {
	case k.members:
		s.Type, s.Items = "array", memberKeys.describe(path+".*", t.Elem())
		s.Items.Required = []string{"name", "role"}
	case k.entry != nil:
		s.Types, s.AdditionalProperties = []string{"object", "null"}, k.entry.describe(path+".*", t.Elem())
	case k.keys != nil:
		// A section whose lines are all comments is null.
		s.Types, s.AdditionalProperties = []string{"object", "null"}, &jsonschema.Schema{Not: &jsonschema.Schema{}}
		s.Properties = map[string]*jsonschema.Schema{}
		for _, c := range k.keys {
			s.Properties[c.name] = c.describe(strings.TrimPrefix(path+"."+c.name, "."), fieldType(t, c.name))
			if c.required {
				s.Required = append(s.Required, c.name)
			}
		}
	case k.parse != nil:
		// No single value is a mapping, so the parser answers with what it does take.
		_, err := k.parse(&yaml.Node{Kind: yaml.MappingNode})
		if choice, ok := errors.AsType[notAChoice](err); ok {
			s.Enum = lo.ToAnySlice(choice.words)
		} else if s.Types = jsonTypes[t.Kind()]; err != nil {
			says = append(says, "It "+strings.TrimSuffix(err.Error(), ", not a mapping")+".")
		}
	}
	s.Description = strings.Join(lo.Compact(says), " ")
	return s
}

var jsonTypes = map[reflect.Kind][]string{
	reflect.Bool: {"boolean"}, reflect.Int: {"integer"}, reflect.Int64: {"integer"}, reflect.Float64: {"number"},
	reflect.String: {"string"},
	reflect.Slice:  {"array", "string"}, // text with commas, or a line for the shell
}

// fieldType returns the type of the field that viper decodes a key into, or that of
// any value if there is none.
func fieldType(t reflect.Type, name string) reflect.Type {
	if t.Kind() == reflect.Struct {
		for _, f := range reflect.VisibleFields(t) {
			if strings.EqualFold(cmp.Or(f.Tag.Get("mapstructure"), f.Name), name) {
				return f.Type
			}
		}
	}
	return reflect.TypeFor[any]()
}
