package roles

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/baton/baton/api"
)

func readTasks(t *testing.T, name, text string, defaults Defaults) ([]Task, error) {
	t.Helper()
	dir := fixture(t, map[string]string{
		name:                       text,
		".baton/roles/dev.yaml":    "command: [dev]\nenv: {A: role, B: role}\nbudget: 2\nmodel: opus\npermissions: [comment]\ntools: [Read]\ncolour: red",
		".baton/roles/loop.yaml":   "team: [loop]\npriority: 7",
		".baton/roles/broken.yaml": "budget: lots",
	})
	return libraryOf(dir).Tasks(filepath.Join(dir, name), defaults, DefaultSettings())
}

func TestTaskFileSavedInAnyWayMeansTheSame(t *testing.T) {
	t.Parallel()
	const asJSON = "{\"tasks\": [\n\t{\"prompt\": \"Fix é\\nit\\n\", \"role\": \"dev\", \"max_turns\": 3}\n]}\n"
	const asYAML = "tasks:\n  - prompt: |\n      Fix é\n      it\n    role: dev\n    max_turns: 3\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(asJSON)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"tasks.json":   asJSON,
		"tasks.yaml":   asYAML,
		"no extension": asJSON,
		"crlf.yml":     "\ufeff" + strings.ReplaceAll(asYAML, "\n", "\r\n"),
		"CRLF.JSON":    "\ufeff" + strings.ReplaceAll(asJSON, "\n", "\r\n"),
		"utf16.json":   utf16,
		"loose.yaml":   "# mine\n---\n\nTasks:\n\n- Prompt: \"Fix é\\nit\\n\"\n\n  ROLE: Dev  # who\n  maxTurns: 3\n  title:\n\n",
		"schema.json":  `{"$schema": "x", ` + asJSON[1:],
	} {
		tasks, err := readTasks(t, name, text, Defaults{})
		require.NoError(t, err, name)
		require.Len(t, tasks, 1, name)
		root := tasks[0].Snapshot.Root()
		assert.Equal(t, "Fix é\nit\n", tasks[0].Prompt, name)
		assert.Equal(t, "dev", root.Name, name)
		assert.Equal(t, int64(3), root.Limits.Calls, name)
	}
}

func TestTaskIsLaidOverItsRole(t *testing.T) {
	t.Parallel()
	tasks, err := readTasks(t, "t.yaml", `tasks:
- {prompt: a, role: dev, env: {B: task}, tools: [merge_pr, Create_PR, get_pr_comments], repo: acme/widgets, priorty: 1}
- {prompt: b, role: dev}
- {prompt: c, role: dev, tools: []}
- {prompt: d}
- {prompt: e, command: [x]}
- {prompt: f, role: implementor}
- {prompt: g, role: implementor, budget: 9}`, Defaults{})
	require.NoError(t, err)
	for i, want := range []api.Grant{
		{Backend: "command", Model: "opus", Repo: "acme/widgets", Tools: []string{"create_pr", "merge_pr"}, Budget: 2 * api.Dollar},
		{Backend: "command", Model: "opus", Tools: []string{"comment"}, Budget: 2 * api.Dollar},
		{Backend: "command", Model: "opus", Budget: 2 * api.Dollar},
		{Budget: api.DefaultBudget},
		{Backend: "command", Budget: api.DefaultBudget},
		{Budget: api.DefaultBudget},
		{Budget: 9 * api.Dollar},
	} {
		want.Priority = api.DefaultPriority
		assert.Equal(t, want, tasks[i].Snapshot.Root().Grant, tasks[i].Prompt)
	}
	first, second, plain := tasks[0].Snapshot, tasks[1].Snapshot, tasks[3].Snapshot.Roles[0]
	assert.Equal(t, map[string]string{"A": "role", "B": "task"}, first.Roles[0].Env)
	assert.Equal(t, map[string]string{"A": "role", "B": "role"}, second.Roles[0].Env)
	assert.Equal(t, []string{"Read"}, first.Roles[0].Tools)
	assert.Equal(t, &Role{Name: plainRole, File: plain.File}, plain)
	require.Len(t, first.Warnings, 2)
	assert.Contains(t, first.Warnings[1], "tasks[0].priorty: unknown key")
	assert.Equal(t, first.Warnings[:1], second.Warnings)
}

func TestDefaultsComeBetweenTaskAndRole(t *testing.T) {
	t.Parallel()
	tasks, err := readTasks(t, "t.yaml", "tasks: [{prompt: a}, {prompt: b, role: reviewer, budget: 1, model: x, command: [y]}]",
		Defaults{Role: "dev", Backend: "claude", Model: "nano", Budget: new(3 * api.Dollar)})
	require.NoError(t, err)
	assert.Equal(t, api.Grant{Backend: "claude", Model: "haiku", Tools: []string{"comment"}, Budget: 3 * api.Dollar, Priority: 10}, tasks[0].Snapshot.Root().Grant)
	assert.Equal(t, api.Grant{Backend: "command", Model: "x", Budget: api.Dollar, Priority: 10, ReadOnly: true}, tasks[1].Snapshot.Root().Grant)
}

func TestTaskKeysAreForThatTaskAlone(t *testing.T) {
	t.Parallel()
	tasks, err := readTasks(t, "t.yaml", "tasks: [{prompt: a, role: loop, tools: [merge_pr], env: {A: b}, spawn_policy: {}}]", Defaults{})
	require.NoError(t, err)
	s := tasks[0].Snapshot
	member, ok := s.Member(s.Roles[0], "loop")
	require.True(t, ok)
	assert.Empty(t, member.Permissions)
	assert.Nil(t, member.SpawnPolicy)

	for spec, env := range map[*api.Spec]int{{}: 1, {Parent: "r", SpawnedBy: "r"}: 1, {Parent: "r"}: 0, {Parent: "r.1", SpawnedBy: "r.1"}: 0} {
		spec.Root, spec.Role.Name = "r", "loop"
		role, err := s.RoleOf(*spec)
		require.NoError(t, err)
		assert.Len(t, role.Env, env, spec)
	}
}

func TestBadTaskFiles(t *testing.T) {
	t.Parallel()
	const good = "tasks:\n- prompt: fine\n"
	for text, want := range map[string]string{
		" \n":                                           ":1: the file is empty",
		"- prompt: a":                                   ":1:1: the file: write a map",
		"tasks: []":                                     "has no tasks",
		"tasks: {prompt: a}":                            ":1:9: tasks: write a list",
		"steps: []":                                     ":1:1: the file: has no steps",
		good + "budget: 1":                              ":3:1: budget: unknown key",
		good + "- just words":                           ":3:3: tasks[1]: write a map",
		good + "-":                                      "tasks[1]: write a map",
		good + "- {title: a}":                           ":3:4: tasks[1]: has no prompt",
		good + "- prompt: ' '":                          ":3:11: tasks[1].prompt: is empty",
		good + "- prompt: [a]":                          "tasks[1].prompt: write text",
		good + "  prompt: again":                        ":3:3:",
		good + "  role: deb":                            `:3:9: tasks[0].role: there is no role "deb"; did you mean dev?`,
		good + "  role: ''":                             "tasks[0].role: is empty",
		good + "  role: broken":                         ":3:9: tasks[0].role: the file of broken is broken",
		good + "  team: [nobody]":                       `:3:9: team: there is no role "nobody"`,
		good + "  budget: -1":                           ":3:11: tasks[0].budget",
		good + "  budget: .nan":                         ":3:11: tasks[0].budget",
		good + "  budget: '2'":                          ":3:11: tasks[0].budget",
		good + "  repo: widgets":                        "tasks[0].repo: write a repository as owner/name",
		good + "  backend: command":                     "tasks[0].backend: is command, but no command is set",
		good + "  tools: [Read]":                        `tasks[0].tools: "read" is not a permission`,
		good + "  tools: [queue_task]":                  `"queue_task" is not a permission`,
		good + "  tools: []\n  permissions: []":         "keep one of them",
		good + "  spawn_policy: {max_tasks: 0}":         ":3:29: tasks[0].spawn_policy.max_tasks",
		good + "  spawn_policy: {max_task: 2}":          "did you mean max_tasks?",
		good + "  spawn_policy:\n    tools: [merge_pr]": ":4:12: tasks[0].spawn_policy.tools",
		good + strings.Repeat("- prompt: a\n", api.MaxChildren): "at most 1000 tasks",
	} {
		tasks, err := readTasks(t, "t.yaml", text, Defaults{})
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "t.yaml:")
		assert.Empty(t, tasks)
	}
}

func TestRequestsSpawnPolicy(t *testing.T) {
	t.Parallel()
	s := &Snapshot{Settings: DefaultSettings()}
	for text, want := range map[string]*api.SpawnPolicy{
		"": nil, "null": nil, "{}": {MaxTasks: 1, Priority: 10},
		`{"models": ["nano", "haiku", "x"], "max_budget": 2}`: {Models: []string{"haiku", "x"}, MaxTasks: 1, Priority: 10, MaxBudget: 2 * api.Dollar},
	} {
		got, err := s.SpawnPolicy([]byte(text))
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{
		`{"max_tasks": 0}`:   ":1:15: spawn_policy.max_tasks",
		`{"tools": ["fly"]}`: ":1:11: spawn_policy.tools",
		`{"max_budgit": 1}`:  "did you mean max_budget?",
		`true`:               "write a map",
	} {
		_, err := s.SpawnPolicy([]byte(text))
		require.ErrorContains(t, err, want)
		assert.Equal(t, api.CodeBadArgument, api.AsError(err).Code)
	}
}
