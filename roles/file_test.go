package roles

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted/capped"
)

// parsed returns a role that has no errors, and its warnings as one text.
func parsed(t *testing.T, path, text string) (*Role, string) {
	t.Helper()
	f := parseFile(path, text)
	require.Empty(t, f.messages(f.Errors))
	return f.role, strings.Join(f.messages(f.Warnings), "\n")
}

const everyKeyYAML = `name: Planner
description: Plans the café's work
skills: go, sql
mcp_servers:
  docs: {url: "https://docs.example/mcp", headers: {Authorization: Bearer x}}
  db: {command: db-mcp, args: [--port, 5432], env: {V: 1.10}}
model: deci
command: [sh, -c, "true"]
env: {DEBUG: true}
prompt_template: "Do: {{prompt}}"
tools: []
disallowed_tools: [Bash]
permissions: [work_issues, get_pr_comments, comment]
read_only: true
priority: high
budget: 2.5
max_turns: 7
max_tokens: 2e6
max_duration_secs: 60
team: [a, b, A]
orchestrator_mode: router
after_fan_out: resume
can_spawn: true
max_tasks: 3
max_resumes: 0
max_concurrent_subagents: 2
spawn_policy:
  backends: [claude]
  models: [opus]
  tools: [create_pr]
  repos: [acme/widgets]
  max_tasks: 5
  allow_pre_claim: true
  max_budget: 6.0
  priority: 0
  read_only: false
output_schema: {type: object, required: [a]}
verify: go test ./...
cancelable: true
forkable: true
dispatch: {trigger: idle, max: 1, pre_claim: false, label: bug}
`

const everyKeyJSON = `{
	"name": "Planner", "description": "Plans the caf\u00e9's work", "skills": ["go", "sql"],
	"mcpServers": [
		{"docs": {"type": "streamable-http", "url": "https:\/\/docs.example/mcp", "headers": {"Authorization": "Bearer x"}}},
		{"db": {"command": "db-mcp", "args": ["--port", 5432], "env": {"V": 1.10}}}],
	"model": "deci", "command": ["sh", "-c", "true"], "env": {"DEBUG": true},
	"system_prompt": "Plan.", "prompt_template": "Do: {{prompt}}", "tools": [], "disallowedTools": "Bash",
	"permissions": ["comment", "work_issues"], "read_only": true, "priority": 20, "budget": 2.5,
	"maxTurns": 7, "max_tokens": 2e6, "max_duration_secs": 60, "team": ["a", "b"], "backend": null,
	"orchestrator_mode": "router", "after_fan_out": "resume", "can_spawn": true,
	"max_tasks": 3, "max_resumes": 0, "max_concurrent_subagents": 2,
	"spawn_policy": {"backends": ["claude"], "models": ["opus"], "tools": ["create_pr"], "repos": ["acme/widgets"],
		"max_tasks": 5, "allow_pre_claim": true, "max_budget": 6, "priority": 0, "read_only": false},
	"output_schema": {"required": ["a"], "type": "object"}, "verify": ["sh", "-c", "go test ./..."],
	"cancelable": true, "forkable": true, "dispatch": {"trigger": "idle", "max": 1, "pre_claim": false, "label": "bug"}
}`

func TestEveryKeyInEveryFormat(t *testing.T) {
	t.Parallel()
	want := Role{
		Name: "Planner", Description: "Plans the café's work", Skills: []string{"go", "sql"},
		MCPServers: map[string]MCPServer{
			"docs": {Type: "http", URL: "https://docs.example/mcp", Headers: map[string]string{"Authorization": "Bearer x"}},
			"db":   {Type: "stdio", Command: "db-mcp", Args: []string{"--port", "5432"}, Env: map[string]string{"V": "1.10"}},
		},
		Backend: "command", Model: "deci", Command: []string{"sh", "-c", "true"}, Env: map[string]string{"DEBUG": "true"},
		SystemPrompt: "Plan.", PromptTemplate: "Do: {{prompt}}", Tools: []string{}, DisallowedTools: []string{"Bash"},
		Permissions: []string{"comment", "work_issues"}, ReadOnly: true, Priority: new(20), Budget: new(api.FromUSD(2.5)),
		MaxTurns: new(int64(7)), MaxTokens: new(int64(2_000_000)), MaxDurationSecs: new(int64(60)),
		Team: []string{"a", "b"}, OrchestratorMode: ModeRouter, AfterFanOut: api.FanInResume, CanSpawn: true,
		MaxTasks: new(3), MaxResumes: new(0), MaxConcurrentSubagents: new(2),
		SpawnPolicy: &api.SpawnPolicy{
			Backends: []string{"claude"}, Models: []string{"opus"}, Tools: []string{"create_pr"}, Repos: []string{"acme/widgets"},
			MaxTasks: 5, AllowPreClaim: true, MaxBudget: 6 * api.Dollar, ReadOnly: new(false),
		},
		OutputSchema: json.RawMessage(`{"required":["a"],"type":"object"}`), Verify: []string{"sh", "-c", "go test ./..."},
		Cancelable: true, Forkable: true, Dispatch: &Dispatch{Trigger: "idle", Max: new(1), PreClaim: new(false), Label: "bug"},
	}
	for path, text := range map[string]string{
		"r.YML":  everyKeyYAML + "system_prompt: |\n  Plan.\n",
		"r.md":   "---\n" + everyKeyYAML + "---\nPlan.\n",
		"r.json": everyKeyJSON,
	} {
		r, warnings := parsed(t, path, text)
		want.File = path
		assert.Equal(t, want, *r)
		assert.Empty(t, warnings)

		data, err := json.Marshal(r)
		require.NoError(t, err)
		var back Role
		require.NoError(t, json.Unmarshal(data, &back))
		assert.Equal(t, want, back)
	}
}

func TestSpawnPolicyIsASwitch(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]*api.SpawnPolicy{
		"spawn_policy: {}":   {MaxTasks: 1, Priority: 10},
		"spawn_policy: null": nil,
		"name: a":            nil,
	} {
		r, _ := parsed(t, "r.yaml", text)
		assert.Equal(t, want, r.SpawnPolicy, text)
	}
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	t.Parallel()
	r, _ := parsed(t, "r.yaml", "env: &e {A: x, B: y}\nmcp_servers:\n  s:\n    command: c\n    env:\n      <<: *e\n      B: z\n")
	assert.Equal(t, map[string]string{"A": "x", "B": "z"}, r.MCPServers["s"].Env)
}

func TestErrorsNameThePlaceAndTheField(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"r.yaml", "name: a\nbudget: -1", "r.yaml:2:9: budget: a budget is"},
		{"r.yaml", "budget: .nan", "budget: a budget is"},
		{"r.yaml", "budget: 0", "budget: a budget is"},
		{"r.yaml", `budget: "4"`, `budget: write an amount in USD, such as 2.50, not the text "4"`},
		{"r.yaml", "max_tasks: 0", "max_tasks: write a whole number from 1"},
		{"r.yaml", "max_turns: 1.5", "max_turns: write a whole number"},
		{"r.yaml", "max_tokens: .inf", "max_tokens: write a whole number"},
		{"r.yaml", "read_only: maybe", "read_only: write true or false"},
		{"r.yaml", "priority: asap", "priority: write a whole number or one of low"},
		{"r.yaml", "permissions: [merge_pr]", `permissions: "merge_pr" is not a permission`},
		{"r.yaml", "backend: command", "backend: is command, but no command is set"},
		{"r.yaml", "command: go vet", "command: write a list"},
		{"r.yaml", "command: []", "command: names no program"},
		{"r.yaml", "tools: {Read: true}", "tools: write a list of names"},
		{"r.yaml", "tools: Bash(git", "tools: the parentheses"},
		{"r.yaml", "env: KEY=secret", "env: write a map, such as {NAME: value}, not text"},
		{"r.yaml", "max_turns: 1\nmaxTurns: 2", "r.yaml:2:1: maxTurns: is already set on line 1"},
		{"r.yaml", "spawn_policy:\n  max_task: 2", "r.yaml:2:3: spawn_policy.max_task: unknown key; did you mean max_tasks?"},
		{"r.yaml", "spawn_policy: {max_tasks: 0}", "spawn_policy.max_tasks: write a whole number"},
		{"r.yaml", "spawn_policy: {tools: [queue_task]}", `spawn_policy.tools: "queue_task" is not`},
		{"r.yaml", "spawn_policy: {repos: [widgets]}", "spawn_policy.repos: write a repository as owner/name"},
		{"r.yaml", "spawn_policy: true", "spawn_policy: write a map"},
		{"r.yaml", "output_schema: {type: thing}", "output_schema: correct this JSON Schema"},
		{"r.yaml", `output_schema: {$ref: "other.json"}`, "may only point inside the schema"},
		{"r.yaml", "mcp_servers: {baton: {command: x}}", "Baton's own server"},
		{"r.yaml", "mcp_servers: {db: {args: [x]}}", "mcp_servers.db: give the server either"},
		{"r.yaml", "dispatch: {max: 1}", "dispatch: has no trigger"},
		{"r.yaml", `name: "a\nb"`, "name: write one line"},
		{"r.yaml", "name: a\ndescription: Use when: x", "r.yaml:2:14: not valid YAML"},
		{"r.yaml", "name: a\n---\nname: b", "a second YAML document"},
		{"r.yaml", "name:\u00a0a\nmodel: b", "no-break space"},
		{"r.yaml", "- a", "the file: write a map"},
		{"r.yaml", "\n", "the file is empty"},
		{"r.json", "{\n  \"é\": 1, \"budget\": true}", "r.json:2:21: budget: write an amount"},
		{"r.json", "{\n  \"name\": \"a\",\n}", "r.json:3:1: not valid JSON"},
		{"r.md", "\n---\ndescription: a: b\nmore\nbudget: x\n---\n", "r.md:5:9: budget:"},
		{"r.md", "---\ntools: Read\n", "r.md:1: the frontmatter never ends"},
		{"r.md", "---\ntools: [Read\n---\n", "not valid YAML"},
		{"r.md", "---\ndescription: a\ntools: Read\ntools: Bash\n---\n", "tools: is already set"},
		{"r.md", "# Title\n---\nname: a\ntools: Read\n---\nBody", "r.md:4: tools: is outside a frontmatter"},
		{"r.txt", "name: a", "is not a role file"},
	} {
		f := parseFile(c[0], c[1])
		assert.Contains(t, strings.Join(f.messages(f.Errors), "\n"), c[2], c[1])
	}
}

func TestWarnings(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"name: a\nbugdet: 1":         "r.yaml:2:1: bugdet: unknown key, ignored; did you mean budget?",
		"permissionMode: plan":       "permissionMode: Baton ignores this key",
		"hooks: {PreToolUse: []}":    "hooks: Baton ignores this key",
		"tools:\nname: a":            "tools: has no value",
		"prompt_template: Say hello": "has no {{prompt}}",
	} {
		_, warnings := parsed(t, "r.yaml", text)
		assert.Contains(t, warnings, want)
	}
	_, warnings := parsed(t, "r.yaml", "color: red\ncan_spawn: false\ntools: null")
	assert.Empty(t, warnings)
}

func TestCostlyDocumentsAreRefused(t *testing.T) {
	t.Parallel()
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s*a%d]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8), i-1)
	}
	for path, text := range map[string]string{
		"bomb.yaml":    bomb + "output_schema: {enum: *a29}",
		"bomb.md":      "---\n" + bomb + "output_schema: {enum: *a29}\n---\n",
		"flow.yaml":    "env: " + strings.Repeat("[", 30_000),
		"block.yaml":   strings.Repeat("- ", 30_000),
		"keys.yaml":    strings.Repeat("a: b\n", 50_000),
		"lines.md":     "---\n" + strings.Repeat("a: b\n", 50_000) + "---\n",
		"nesting.json": strings.Repeat("[", 5000) + strings.Repeat("]", 5000),
	} {
		f := parseFile(path, text)
		require.NotEmpty(t, f.Errors, path)
		assert.Equal(t, api.CodeTooLarge, f.Errors[0].Code, path)
	}
}

func TestDamagedFilesLoadOrSayWhy(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"\n", ": ", "- ", "[", "]", "{", "}", "&a ", "*a", "!", "!!str ", "? ", "|", `"`, "'", "#", "<<: ", "\t", "---\n", "%", ""}
	for range 400 {
		for path, text := range map[string]string{"r.yaml": everyKeyYAML, "r.md": "---\n" + everyKeyYAML + "---\n", "r.json": everyKeyJSON} {
			for range 1 + random.IntN(3) {
				at := random.IntN(len(text))
				text = text[:at] + pieces[random.IntN(len(pieces))] + text[min(at+random.IntN(8), len(text)):]
			}
			f := parseFile(path, text)
			require.NotEmpty(t, f.role.Name, text)
			for _, p := range f.Errors {
				require.Positive(t, p.Line, "%s\n%s", p.Message, text)
			}
		}
	}
}

func TestAStoredTemplateCannotMultiplyAPrompt(t *testing.T) {
	t.Parallel()
	r := Role{PromptTemplate: strings.Repeat("{{prompt}}{{project_name}}", 20)}
	require.Equal(t, strings.Repeat("ab", 16)+strings.Repeat("{{prompt}}b", 4), r.Prompt(Vars{Prompt: "a", ProjectName: "b"}))
}

func TestFilesThatNeverEndAreNotRead(t *testing.T) {
	t.Parallel()
	capped.Run(t, func() {
		dir := fixture(t, map[string]string{"home/.keep": ""})
		for name, target := range map[string]string{"device": "/dev/zero", "loop": "loop.md", "kernel": "/proc/self/pagemap"} {
			require.NoError(t, os.Symlink(target, filepath.Join(dir, "home", name+".md")))
			refused(t, dir, name, api.CodeBadFile, name+".md")
		}
	})
}
