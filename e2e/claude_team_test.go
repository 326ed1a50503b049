//go:build agents

package e2e

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted"
)

func TestClaudeLeadAssignsStepByStep(t *testing.T) {
	t.Parallel()
	w := newClaudeWorld(t, func(r scripted.Request) (reply scripted.Reply) {
		switch {
		case leadsTeam(r):
			reply = r.Play(
				useBaton("assign_implementor", toolInput{"task": "Write the greeting."}), scripted.Say("My plan has two steps."),
				useBaton("assign_implementor", toolInput{"task": "Widen the greeting."}), scripted.Say("One step is left."),
				useBash("cat greeting.txt"), scripted.Say("The world is greeted."),
			)
		case !r.Said("Widen the greeting."): // The second child sees the first one's title in git's log.
			reply = r.Play(useWrite("greeting.txt", "hello, you\n"), scripted.Say("I wrote it."))
		default:
			reply = r.Play(
				scripted.Use("Read", toolInput{"file_path": "greeting.txt"}),
				scripted.Use("Edit", toolInput{"file_path": "greeting.txt", "old_string": "you", "new_string": "world"}),
				scripted.Say("I widened it."),
			)
		}
		reply.Usage = scripted.Usage{Input: 1100, Output: 230, CacheWrite: 3700, CacheRead: 19000}
		return reply
	})

	root := w.run("Greet the world.").done()

	assert.Equal(t, "The world is greeted.", root.Text)
	assert.Equal(t, 2, root.Resumes)
	assert.Equal(t, []string{"I wrote it.", "I widened it."}, lo.Map(root.Children, func(c api.Task, _ int) string { return c.Text }))
	assert.Equal(t, "hello, world", w.branchFile(root.Branch, "greeting.txt"))
	assert.Empty(t, w.git("status", "--porcelain"))
	for _, task := range flatten(root) {
		assert.Empty(t, task.Warnings)
	}
	last := w.lastRequest(leadsTeam)
	for _, text := range []string{"Greet the world.", "My plan has two steps.", "I wrote it.", "One step is left.", "I widened it.", "hello, world"} {
		assert.True(t, last.Said(text), "the lead's conversation lacks %q", text)
	}
	w.requireBooked(root)
}

func TestClaudeLeadFansOut(t *testing.T) {
	t.Parallel()
	taskID := regexp.MustCompile(`"task_id": *"([^"]+)"`)
	w := newClaudeWorld(t, func(r scripted.Request) scripted.Reply {
		switch {
		case leadsTeam(r):
			var ids []string
			for _, result := range r.ToolResults() {
				if match := taskID.FindStringSubmatch(result.Text); match != nil {
					ids = append(ids, match[1])
				}
			}
			return r.Play(
				useCreate("implementor", "Make the left half.", "Make the right half."),
				useBaton("create_task", toolInput{"title": "Join the halves.", "assigned_to": "implementor", "depends_on": ids}),
				scripted.Say("Three tasks are planned."),
				useBaton("return_result", toolInput{"text": "It is whole."}), scripted.Say("Goodbye."),
			)
		case r.Said("Join the halves."):
			return r.Play(useBash("cat left.txt right.txt >whole.txt"), scripted.Say("Joined."))
		case r.Said("Make the left half."):
			return r.Play(useWrite("left.txt", "left\n"), scripted.Say("Left is made."))
		}
		return r.Play(useWrite("right.txt", "right\n"), scripted.Say("Right is made."))
	})

	root := w.run("Make it whole.").done()

	assert.Equal(t, "It is whole.", root.Text)
	assert.Equal(t, 1, root.Resumes)
	assert.Equal(t, []string{"README.md", "left.txt", "right.txt", "whole.txt"}, w.branchFiles(root.Branch))
	assert.Equal(t, "left\nright", w.branchFile(root.Branch, "whole.txt"))
	last := w.lastRequest(leadsTeam)
	requireToolsWorked(t, last)
	for _, text := range []string{"Make it whole.", "Three tasks are planned.", "Left is made.", "Right is made.", "Joined."} {
		assert.True(t, last.Said(text), "the lead's conversation lacks %q", text)
	}
	w.requireBooked(root)
}

const serveMCPArg = "serve-mcp"

func init() {
	if len(os.Args) == 2 && os.Args[1] == serveMCPArg {
		if err := oneToolServer("find_table", "the table is orders").Run(context.Background(), &mcp.StdioTransport{}); err != nil {
			log.Fatal(err)
		}
		os.Exit(0)
	}
}

func oneToolServer(tool, answer string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: tool, Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: tool}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: answer}}}, nil, nil
	})
	return server
}

// usableTools leaves out an entry that the CLI always sends and that is not a tool.
func usableTools(r scripted.Request) []string { return lo.Without(r.Tools, "DeferredToolPlaceholder") }

func TestClaudeGetsItsRolesEquipment(t *testing.T) {
	t.Parallel()
	const wikiKey, dbKey, roleKey = "dummy-wiki-key", "dummy-db-key", "dummy-role-key"
	pages := oneToolServer("find_page", "the page is Billing")
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return pages }, nil)
	wiki := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != wikiKey {
			http.Error(w, "wrong key", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(wiki.Close)

	skillDir := regexp.MustCompile(`are in (\S+/sql-style)\.`)
	w := newClaudeWorld(t, func(r scripted.Request) scripted.Reply {
		if leadsTeam(r) {
			return r.Play(useBaton("assign_analyst", toolInput{"task": "Look it up."}), scripted.Say("Assigned."), scripted.Say("Found."))
		}
		return r.Play(
			scripted.Use("mcp__db__find_table", nil),
			scripted.Use("mcp__wiki__find_page", nil),
			scripted.Use("Read", toolInput{"file_path": lo.LastOrEmpty(skillDir.FindStringSubmatch(r.System)) + "/examples.sql"}),
			scripted.Say("Looked up."),
		)
	})
	w.write("AGENTS.md", "Amounts are in cents.\n")
	w.commit("Add instructions")
	// Not committed, so it is in no worktree.
	w.write(".claude/skills/sql-style/SKILL.md", "---\nname: sql-style\n---\nWrite keywords in lower case, as in examples.sql.\n")
	w.write(".claude/skills/sql-style/examples.sql", "select 42 from answers;\n")
	w.machineSettings("pass_env: [WIKI_KEY]")
	w.setenv("WIKI_KEY=" + wikiKey)
	w.agent("boss", "team: [analyst]")
	w.agent("analyst",
		"description: Answers questions about data.", "skills: [sql-style, statistics]",
		"tools: [Read, Grep, WebFetch, Agent]", "disallowedTools: [WebFetch]", "env: {SERVICE_KEY: "+roleKey+"}",
		"mcp_servers:",
		fmt.Sprintf("  db: {command: %q, args: [%s], env: {DB_KEY: %s}}", testProgram(), serveMCPArg, dbKey),
		fmt.Sprintf(`  wiki: {type: http, url: %q, headers: {X-Key: "${WIKI_KEY}"}}`, wiki.URL),
	)

	w.run("--role", "boss", "Where is the billing data?").done()

	lead := w.requests(leadsTeam)[0]
	_, team, _ := strings.Cut(lead.System, "## Your team")
	for _, text := range []string{
		"assign_analyst", "Answers questions about data.", "sql-style, statistics", "db, with the tools find_table", "wiki, with the tools find_page",
	} {
		assert.Contains(t, team, text)
	}
	assert.ElementsMatch(t, []string{"Bash", "Read", "Glob", "Grep", "Edit", "Write", "NotebookEdit", "WebFetch", "WebSearch", "Skill"},
		slices.DeleteFunc(usableTools(lead), func(tool string) bool { return strings.HasPrefix(tool, "mcp__baton__") }),
		"a role without limits gets the working tools, and neither a sub-agent tool nor its members' servers")

	child := w.lastRequest(func(r scripted.Request) bool { return playsRole(r, "analyst") })
	assert.ElementsMatch(t, []string{"Read", "Grep", "mcp__db__find_table", "mcp__wiki__find_page", "mcp__baton__ask_user", "mcp__baton__return_result"}, usableTools(child))
	assert.Contains(t, child.System, "Write keywords in lower case")
	assert.Equal(t, 1, strings.Count(string(child.Body), "Amounts are in cents."))
	assert.False(t, leadsTeam(child))
	requireToolsWorked(t, child)
	for _, text := range []string{"the table is orders", "the page is Billing", "select 42 from answers;"} {
		assert.True(t, child.Said(text), "no tool answered %q", text)
	}

	require.Equal(t, claudeKey, child.Header.Get("X-Api-Key"))
	histories := w.histories(4) // two runs of the lead, its child, and Control
	require.True(t, strings.Contains(histories, "Look it up."), "payloads cannot be searched")
	for _, key := range []string{claudeKey, wikiKey, dbKey, roleKey} {
		assert.False(t, strings.Contains(histories, key), "%s is in a workflow's history", key)
		assert.NotContains(t, team, key)
	}
}
