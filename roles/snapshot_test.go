package roles

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestContract(t *testing.T) {
	t.Parallel()
	dir := fixture(t, map[string]string{
		"home/plain.yaml":   "model: inherit",
		"home/spawner.yaml": "can_spawn: true",
		"home/set.yaml":     "model: Deci\nbudget: 1000\npriority: 0\nmax_resumes: 0\nmax_turns: 9\npermissions: work_issues, comment, get_pr_comments",
	})
	want := api.Role{
		Name: "plain", Grant: api.Grant{Budget: 4 * api.Dollar, Priority: 10}, AfterFanOut: api.FanInCompile,
		Limits: api.Limits{Depth: 2, Resumes: 15, Tasks: 25, Concurrent: 4, Reminders: 2, Calls: 500, Tokens: 2_000_000, Seconds: 3600},
	}
	assert.Equal(t, want, snapshotOf(t, dir, "plain").Root())
	assert.Equal(t, 20*api.Dollar, snapshotOf(t, dir, "spawner").Root().Grant.Budget)

	want.Name, want.Limits.Resumes, want.Limits.Calls = "set", 0, 9
	want.Grant = api.Grant{Model: "opus", Budget: 1000 * api.Dollar, Tools: []string{"comment", "work_issues"}}
	assert.Equal(t, want, snapshotOf(t, dir, "set").Root())
}

func TestBuiltInRoles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := snapshotOf(t, dir, api.DefaultRole)
	assert.Empty(t, s.Warnings)
	assert.Equal(t, api.Grant{Budget: 20 * api.Dollar, Priority: 10}, s.Root().Grant)
	assert.Equal(t, api.FanInResume, s.Root().AfterFanOut)
	require.Equal(t, []string{"implementor", "reviewer", "researcher"}, s.Root().Team)
	for _, r := range s.Roles[1:] {
		assert.Equal(t, api.Grant{Budget: 1000 * api.Dollar, Priority: 10, ReadOnly: r.Name != "implementor"}, s.Contract(r).Grant)
		assert.Equal(t, api.DefaultBudget, snapshotOf(t, dir, r.Name).Root().Grant.Budget)
	}
}

func TestPromptIsFilledInOnePass(t *testing.T) {
	t.Parallel()
	v := Vars{Prompt: "say {{issue_id}}", IssueID: "7"}
	assert.Equal(t, "say {{issue_id}} 7 {{other}} {x}", (&Role{PromptTemplate: "{{prompt}} {{issue_id}} {{other}} {x}"}).Prompt(v))
	assert.Equal(t, v.Prompt, (&Role{}).Prompt(v))
}

func TestSystemPromptComesFromTheSnapshotAlone(t *testing.T) {
	t.Parallel()
	dir := fixture(t, map[string]string{
		"home/boss.yaml": "system_prompt: Lead {{project_name}}.\nteam: [db.admin]",
		"home/db.yaml": `{name: DB.Admin, description: "Tunes\n## queries", read_only: true, skills: [sql, CI/CD], env: {K: secret},
 mcp_servers: {pg: {command: pg, env: {K: secret}}, web: {url: "https://u:secret@h/p?k=secret", headers: {K: secret}}}}`,
		".claude/skills/sql/SKILL.md": "Use EXPLAIN.",
		"AGENTS.md":                   "Keep {{project_name}} tidy.\n",
		"CLAUDE.md":                   "\ufeffKeep {{project_name}} tidy.\r\n",
	})
	view, err := json.Marshal(snapshotOf(t, dir, "db.admin").View("shop"))
	require.NoError(t, err)
	assert.NotContains(t, string(view), "secret")
	assert.Contains(t, string(view), "https://(hidden)@h/p?(hidden)")

	taken := snapshotOf(t, dir, "boss")
	taken.Roles[1].MCPServers["pg"] = MCPServer{Env: map[string]string{"K": "secret"}, Tools: []string{"query", "explain"}}
	data, err := json.Marshal(taken)
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(dir))
	var s Snapshot
	require.NoError(t, json.Unmarshal(data, &s))
	require.Equal(t, taken, &s)

	boss := s.SystemPrompt(s.Roles[0], Vars{ProjectName: "shop"})
	assert.True(t, strings.HasPrefix(boss, "Lead shop.\n"))
	assert.Equal(t, 1, strings.Count(boss, "Keep {{project_name}} tidy."))
	assert.Contains(t, boss, "## Your team\n\n### DB.Admin\n\n- Slug: `db_admin`\n- Tool: `assign_db_admin`\n"+
		"- Description: Tunes ## queries\n- Skills: sql, CI/CD\n- MCP server: pg, with the tools query, explain\n- MCP server: web\n")
	assert.Contains(t, boss, afterFanOut[api.FanInCompile])
	for _, absent := range []string{"secret", "EXPLAIN", readOnly} {
		assert.NotContains(t, boss, absent)
	}

	member := s.SystemPrompt(s.Roles[1], Vars{})
	for _, present := range []string{"Use EXPLAIN.", filepath.Join(dir, ".claude/skills/sql"), "tidy.", readOnly} {
		assert.Contains(t, member, present)
	}
	assert.NotContains(t, member, "Your team")
}

func TestLean(t *testing.T) {
	t.Parallel()
	dir := fixture(t, map[string]string{"home/top.yaml": "team: [lead]", "home/told.yaml": "team: [lead]\norchestrator_mode: planner"})
	for name, mode := range map[string]Mode{"lead": ModePlanner, "top": ModeRouter, "told": ModePlanner} {
		s := snapshotOf(t, dir, name)
		assert.Contains(t, s.SystemPrompt(s.Roles[0], Vars{}), "Lean: "+string(mode), name)
	}
}

func TestDocumentsStayInsideTheProject(t *testing.T) {
	t.Parallel()
	outside := fixture(t, map[string]string{"SKILL.md": "private"})
	dir := fixture(t, map[string]string{
		"home/r.yaml": "skills: [linked, '..', ../../docs]", "docs/SKILL.md": "inside", ".claude/SKILL.md": "no skill", ".claude/skills/x": "",
	})
	require.NoError(t, os.Symlink(filepath.Join(outside, "SKILL.md"), filepath.Join(dir, "AGENTS.md")))
	require.NoError(t, os.Symlink(filepath.Join(dir, "docs/SKILL.md"), filepath.Join(dir, "CLAUDE.md")))
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, ".claude/skills/linked")))
	s := snapshotOf(t, dir, "r")
	assert.Equal(t, []Document{{"CLAUDE.md", "inside"}}, s.Instructions)
	assert.Empty(t, s.Skills)
	assert.Len(t, s.Warnings, 2)

	_, err := libraryOf(dir).Snapshot("r", Settings{Instructions: []string{"../x.md"}})
	assert.ErrorContains(t, err, "not inside the project")
}
