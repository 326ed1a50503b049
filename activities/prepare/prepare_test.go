package prepare

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/activities/internal/jobtest"
	"github.com/baton/baton/activities/internal/locate"
	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted/rig"
)

// A fixture is a cluster's worker with no agent CLI, and a project whose lead is a command.
type fixture struct {
	*jobtest.Worker
	t *testing.T
}

func newFixture(t *testing.T, leadKeys ...string) fixture {
	t.Helper()
	w := jobtest.New(t)
	w.Role("lead", leadKeys...)
	return fixture{w, t}
}

func (f fixture) try(r api.Request) (api.Prepared, error) {
	a := &Activities{
		Store: f.Store, Programs: f.Programs, Projects: f.Projects, Agents: f.Agents, Roles: f.Roles, Hosting: f.Hosting, Files: f.Files,
		Locator: locate.Locator{Store: f.Store, Projects: f.Projects, Hosting: f.Hosting, Files: f.Files},
		Cluster: true, Snapshot: f.Snapshot,
	}
	r.Project, r.Prompt = cmp.Or(r.Project, f.Project), cmp.Or(r.Prompt, api.Inline("Mend it\nand say how"))
	return jobtest.Try(f.Worker, a.Prepare, api.PrepareInput{Request: r, ID: "job", RunID: "run-12345678"})
}

func (f fixture) prepare(r api.Request) api.Prepared {
	f.t.Helper()
	p, err := f.try(r)
	require.NoError(f.t, err)
	return p
}

func TestARequestBecomesARootThatKeepsItsRolesAsTheyWere(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "budget: 2", "verify: [make, old]")

	p := f.prepare(api.Request{})

	assert.Equal(t, p, f.prepare(api.Request{}), "a repeat")
	assert.Equal(t, []string{"job", "job", "job-12345678", "Mend it"}, []string{p.Spec.ID, p.Spec.Root, p.Spec.Key, p.Spec.Title})
	assert.Equal(t, "Mend it\nand say how", f.Text(p.Spec.Prompt))
	assert.Equal(t, api.FromUSD(2), p.Spec.Role.Grant.Budget)
	assert.Equal(t, f.Git("rev-parse", "HEAD"), p.Workspace.Commit)
	assert.Empty(t, p.Warnings)
	f.Role("lead", "verify: [make, new]")
	_, role, err := f.Roles.Of(t.Context(), p.Spec)
	require.NoError(t, err)
	assert.Equal(t, []string{"make", "old"}, role.Verify)
}

func TestARequestIsLaidOverItsRole(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "budget: 2", "model: opus", "verify: [make]")
	f.Git("tag", "v1")
	f.Write("later.txt", "")
	f.Commit("Later")

	p := f.prepare(api.Request{Title: "Mine", Budget: new(3.0), Model: "nano", Base: "v1", Verify: "make all", SpawnPolicy: json.RawMessage(`{"max_tasks": 4}`)})

	assert.Equal(t, "Mine", p.Spec.Title)
	assert.Equal(t, api.FromUSD(3), p.Spec.Role.Grant.Budget)
	assert.Equal(t, "haiku", p.Spec.Role.Grant.Model)
	assert.NotNil(t, p.Spec.Role.SpawnPolicy)
	assert.Equal(t, f.Git("rev-parse", "v1"), p.Workspace.Commit)
	_, role, err := f.Roles.Of(t.Context(), p.Spec)
	require.NoError(t, err)
	assert.Equal(t, []string{"sh", "-c", "make all"}, role.Verify)
}

func TestWithoutAForgeARepoIsALabel(t *testing.T) {
	t.Parallel()
	p := newFixture(t).prepare(api.Request{Repo: "acme/widgets"})
	assert.Equal(t, "acme/widgets", p.Spec.Role.Grant.Repo)
	assert.Contains(t, strings.Join(p.Warnings, "\n"), "only a label")
}

func TestAMembersServerThatDoesNotAnswerCostsAWarning(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "team: [member]")
	f.Role("member", "mcp_servers: {docs: {command: sh, args: [-c, 'exit 3']}}")
	assert.Contains(t, strings.Join(f.prepare(api.Request{}).Warnings, "\n"), "role member: the MCP server docs did not list its tools")
}

func TestABadRequestIsRefusedForGoodAndLeavesNoBranch(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.Role("boss", "team: [implementor]")
	f.Write(".baton/roles/typo.yaml", "backend: command\ncommand: [no-such-program]\n")

	for name, c := range map[string]struct {
		request api.Request
		code    api.Code
		says    string
	}{
		"blank prompt":       {api.Request{Prompt: api.Inline(" \r\n")}, api.CodeBadArgument, "prompt"},
		"prompt elsewhere":   {api.Request{Prompt: api.Text{Ref: strings.Repeat("0", 64), Size: 1}}, api.CodeBadArgument, "the same `store`"},
		"long path":          {api.Request{Project: strings.Repeat("/deep", 52)}, api.CodeTooLarge, "255 characters"},
		"unknown role":       {api.Request{Role: "nobody"}, api.CodeUnknownRole, "nobody"},
		"unknown backend":    {api.Request{Backend: "clawed"}, api.CodeBadArgument, "claude, codex, command"},
		"missing CLI":        {api.Request{Role: "implementor"}, api.CodeAgentMissing, "claude"},
		"member's CLI":       {api.Request{Role: "boss"}, api.CodeAgentMissing, "claude"},
		"missing command":    {api.Request{Role: "typo"}, api.CodeAgentMissing, "no-such-program"},
		"negative budget":    {api.Request{Budget: new(-1.0)}, api.CodeBadArgument, "budget"},
		"unknown base":       {api.Request{Base: "v2"}, api.CodeBadArgument, "v2"},
		"no forge":           {api.Request{PR: true}, api.CodeNoForge, "forge"},
		"policy of no tasks": {api.Request{SpawnPolicy: json.RawMessage(`{"max_tasks": 0}`)}, api.CodeBadArgument, `:1:\d+: spawn_policy\.max_tasks`},
		"policy's tool":      {api.Request{SpawnPolicy: json.RawMessage(`{"tools": ["fly"]}`)}, api.CodeBadArgument, `:1:\d+: spawn_policy\.tools`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := f.try(c.request)
			message := rig.Refused(t, err, c.code)
			assert.Regexp(t, c.says, message)
			assert.NotContains(t, message, string(c.code), "the task's result adds the code")
		})
	}
	assert.Equal(t, "* main", f.Git("branch"))
}
