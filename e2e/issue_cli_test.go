package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestIssueCommands(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.settings("members: [{name: ann, role: dev, external: true}]")
	assert.JSONEq(t, "[]", w.issue("list").ok().stdout, "the first command applies the files")
	for _, title := range []string{"Epic", "First", "Second"} {
		w.issue("add", title).ok()
	}

	issue := w.startWithInput("\ufeffFrom stdin\n", "issue", "add", "Leaf", "--json", "--body", "-", "--role", "DEV", "--priority", "High",
		"--parent", "#1", "--depends-on", "3,#2", "--depends-on", "2", "--label", "ui, bug", "--label", "UI").wait().issue()
	assert.Equal(t, api.Issue{
		ID: 4, Title: "Leaf", Body: "From stdin\n", Status: api.IssueOpen, Role: "dev", Priority: 20,
		Parent: new(1), DependsOn: []int{2, 3}, Labels: []string{"ui", "bug"}, CreatedAt: issue.CreatedAt,
	}, issue)

	issue.Title, issue.Priority, issue.Parent, issue.DependsOn = "Renamed", -3, nil, []int{}
	assert.Equal(t, issue, w.issue("edit", "4", "--title", "Renamed", "--priority", "-3", "--parent", "", "--depends-on", "").issue())
	assert.Equal(t, api.DefaultPriority, w.issue("edit", "4", "--priority", "").issue().Priority)
	assert.Contains(t, w.issue("edit", "4", "--title", "Renamed\nand more").ok().stderr, "this one was cut")
	w.issue("comment", "4", "A remark").ok()
	assert.Contains(t, w.baton("issue", "show", "#4").ok().stdout, "A remark")

	assert.Equal(t, api.IssueCompleted, w.issue("close", "2").issue().Status)
	assert.Equal(t, api.IssueAbandoned, w.issue("close", "3", "--abandon").issue().Status)
	assert.Equal(t, []int{1, 2, 3, 4}, issueIDs(w.issues()))
	assert.Equal(t, []int{1, 4}, issueIDs(w.issues("--open")))
	assert.Equal(t, []int{3}, issueIDs(w.issues("--status", "abandoned")))
	assert.Equal(t, []int{4}, issueIDs(w.issues("--role", "Dev")))
	assert.Equal(t, []int{4}, issueIDs(w.issues("--label", "BUG")))
}

func TestIssuesThatAreAddedAtOnceMakeOneBoard(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	added := lo.Map(lo.Times(6, func(int) *command { return w.start("issue", "add", "--json", "Work") }), func(c *command, _ int) int {
		return decode[api.Issue](c.wait().ok()).ID
	})
	assert.ElementsMatch(t, []int{1, 2, 3, 4, 5, 6}, added)
	assert.Equal(t, 6, team{w, w.boardClient()}.overview().Open)
}

func TestIssueCommandsWarnOfFilesThatAreNotApplied(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	const broken = "members: 7"
	w.settings(broken)
	refusal := w.issue("add", "Work")
	refusal.refused(2, api.CodeBadFile)
	assert.NotContains(t, refusal.stderr, "goes on", "there is no board to go on")
	w.team("ann:dev:external")
	for _, c := range []struct{ settings, warning string }{{"", "^$"}, {"daily_budget: 7", "files differ"}, {broken, "no longer load"}} {
		if c.settings != "" {
			w.settings(c.settings)
		}
		assert.Regexp(t, c.warning, w.issue("add", "Work").ok().stderr)
		assert.Regexp(t, c.warning, w.baton("listener", "list", "--json").ok().stderr, "it reads no card")
	}
}

func TestIssueBadInputChangesNothing(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).team("ann:dev:external")
	w.add(api.Draft{}, api.Draft{Parent: 1})
	before := w.issues()

	for line, code := range map[string]api.Code{
		"show 9":                api.CodeUnknownIssue,
		"add T --depends-on 9":  api.CodeUnknownIssue,
		"add T --assignee zed":  api.CodeUnknownMember,
		"claim --as zed":        api.CodeUnknownMember,
		"edit 1 --parent 2":     api.CodeDependencyCycle,
		"edit 2 --depends-on 1": api.CodeDependencyCycle,
		"close 1":               api.CodeDependencyOpen,
		"review 1 --approve":    api.CodeNotAllowed,
	} {
		w.issue(strings.Fields(line)...).refused(1, code)
	}
	w.issue("add", " ").refused(2, api.CodeBadArgument)
	w.startWithInput(strings.Repeat("x", api.MaxPromptBytes+1), "issue", "add", "T", "--json", "--body", "-").wait().refused(2, api.CodeTooLarge)
	assert.Equal(t, before, w.issues())
}

func TestIssueTextStaysText(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", `keep prompt; echo work >file; printf '\033[2Jdone'`, "dispatch: {trigger: has_open_issues, label: go}",
		`prompt_template: "<{{issue_title}}> <{{issue_body}}>"`)
	w := world.team("ann:ops:external")
	planted := filepath.Join(w.marks, "planted")
	title := `--force $(touch "$MARKS/planted") {{issue_body}} 'a" ..`
	body := "`touch " + planted + "` {{issue_title}} \x1b]0;owned\x07\x1b[31mred\u009b2J\r\n"

	w.issue("add", "--body", body, "--label", "go", "--", title).ok()
	w.issue("add", "\x1b[2JClear\nthe screen", "--body", body, "--role", "ops", "--label", "\x1b[31m").ok()
	issue := w.awaitIssue(1, api.IssueCompleted)

	assert.Equal(t, "<"+title+"> <"+body+">", w.marked("prompt"))
	assert.Equal(t, []string{title, body}, []string{issue.Title, issue.Body})
	assert.Equal(t, "work", w.branchFile(issue.Branch, "file"))
	assert.NoFileExists(t, planted)
	for _, args := range [][]string{{"issue", "show", "1"}, {"issue", "comment", "2", body}, {"issue", "claim", "--as", "ann"}, {"issue", "list"}, {"board"}} {
		r := w.baton(args...).ok()
		require.NotEmpty(t, r.stdout)
		assert.False(t, strings.ContainsAny(r.stdout+r.stderr, "\x1b\x07\u009b\r"), "%s", r)
	}
}
