package tools

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
)

func TestBadCallsCreateNothing(t *testing.T) {
	t.Parallel()
	l := newLead(t, roles.DefaultSettings(), map[string]string{"lead": "team: [worker]", "worker": "", "outsider": ""})
	for _, c := range []struct {
		call string
		code api.Code
		says string
	}{
		{`create_task {"title": "A", "assigned_to": "nobody"}`, api.CodeUnknownRole, "nobody"},
		{`create_task {"title": "A", "assigned_to": "outsider"}`, api.CodeUnknownRole, "outsider"},
		{`assign_outsider {"task": "A"}`, api.CodeUnknownRole, "outsider"},
		{`create_task {"title": "A", "assigned_to": "worker", "depends_on": ["ghost"]}`, api.CodeUnknownTask, "ghost"},
		{`read_result {"task_id": "ghost"}`, api.CodeUnknownTask, "ghost"},
		{`create_task {"title": "A", "assigned_to": "worker", "depends_on": "ghost"}`, api.CodeBadArgument, "depends_on"},
		{`create_task {"title": "A", "assigned_to": "worker", "dependson": []}`, api.CodeBadArgument, "dependson"},
		{`create_task {"title": "A", "assigned_to": "worker", "priority": "soon"}`, api.CodeBadArgument, "priority"},
		{`create_task {"title": " ", "assigned_to": "worker"}`, api.CodeBadArgument, "title"},
		{`assign_worker`, api.CodeBadArgument, "task"},
		{`assign_worker {"task": ""}`, api.CodeBadArgument, "task"},
		{`assign_worker {"task": "` + strings.Repeat("x", api.MaxPromptBytes+1) + `"}`, api.CodeTooLarge, "task"},
		{`return_result {"status": "maybe"}`, api.CodeBadArgument, "maybe"},
		{`queue_task {"prompt": "A"}`, api.CodeNotAllowed, "queue_task"},
	} {
		refusal := l.call(c.call)
		assert.Equal(t, c.code, refusal.Code, "%.100s", c.call)
		assert.Contains(t, refusal.Message, c.says, "%.100s", c.call)
	}
	assert.Empty(t, l.task.Children)
}

func TestIssueToolsFollowPermissions(t *testing.T) {
	t.Parallel()
	for permission, tools := range map[string][]string{
		"comment":       nil,
		"manage_issues": {"create_issue", "update_issue", "list_issues", "get_issue", "comment_issue", "track_tasks"},
		"work_issues":   {"track_tasks", "claim_issue", "release_claim", "split_issue", "attach_pr", "get_issue", "comment_issue"},
		"review_issues": {"list_issues_in_review", "decide_issue"},
	} {
		l := newLead(t, roles.DefaultSettings(), map[string]string{"lead": "permissions: [" + permission + "]"})
		assert.ElementsMatch(t, tools, lo.Filter(l.offered(), func(name string, _ int) bool {
			return strings.Contains(name, "issue") || slices.Contains([]string{"track_tasks", "release_claim", "attach_pr"}, name)
		}), permission)
	}
}

func TestQueueNeedsAPolicy(t *testing.T) {
	t.Parallel()
	l := newLead(t, roles.DefaultSettings(), map[string]string{"lead": "tools: [queue_task]"})
	assert.NotContains(t, l.offered(), "queue_task")
	assert.Equal(t, api.CodeNotAllowed, l.call(`queue_task {"prompt": "job"}`).Code)
	assert.Empty(t, l.task.Children)
}

func TestQueueGrantsWhatThePolicyAllows(t *testing.T) {
	t.Parallel()
	l := newLead(t, roles.DefaultSettings(), map[string]string{"lead": `
model: opus
permissions: [comment]
read_only: true
spawn_policy: {backends: [command], models: [nano, sonnet], repos: [acme/docs], tools: [create_pr], max_tasks: 3, max_budget: 6, priority: 20, read_only: false}`})
	for _, c := range []struct {
		args    string
		code    api.Code
		allowed []string
	}{
		{`"backend": "claude"`, api.CodeNotAllowed, []string{"command"}},
		{`"model": "opus"`, api.CodeNotAllowed, []string{"haiku", "sonnet"}},
		{`"repo": "acme/other"`, api.CodeNotAllowed, []string{"acme/docs"}},
		{`"tools": ["merge_pr"]`, api.CodeNotAllowed, []string{"comment", "create_pr"}},
		{`"tools": ["queue_task"]`, api.CodeNotAllowed, []string{"comment", "create_pr"}},
		{`"budget": 6.01`, api.CodeOverBudget, nil},
		{`"budget": -1`, api.CodeBadArgument, nil},
		{`"budget": 0`, api.CodeBadArgument, nil},
		{`"budget": 1e300`, api.CodeBadArgument, nil},
		{`"budget": "2"`, api.CodeBadArgument, nil},
		{`"tools": "comment"`, api.CodeBadArgument, nil},
		{`"priority": 99`, api.CodeBadArgument, nil},
		{`"read_only": false`, api.CodeBadArgument, nil},
	} {
		refusal := l.call(`queue_task {"prompt": "job", ` + c.args + `}`)
		assert.Equal(t, c.code, refusal.Code, c.args)
		assert.Equal(t, c.allowed, refusal.Allowed, c.args)
	}
	assert.Contains(t, l.call(`queue_task {"prompt": "job", "budget": 6.01}`).Message, "$6.00")

	l.must(
		`queue_task {"prompt": "job"}`,
		`queue_task {"prompt": "job", "tools": [], "model": "haiku", "budget": 6}`,
		`queue_task {"prompt": "job", "backend": "command", "model": "micro", "repo": "acme/docs", "tools": ["create_pr", "comment"], "budget": 0.5}`,
	)
	assert.Equal(t, []api.Grant{
		{Backend: "command", Model: "opus", Tools: []string{"comment"}, Budget: api.FromUSD(6), Priority: 20},
		{Backend: "command", Model: "haiku", Budget: api.FromUSD(6), Priority: 20},
		{Backend: "command", Model: "sonnet", Repo: "acme/docs", Tools: []string{"comment", "create_pr"}, Budget: api.FromUSD(0.5), Priority: 20},
	}, lo.Map(l.task.Children, func(n api.Node, _ int) api.Grant { return n.Grant }))
}

func TestAHelpersModelMayBeATier(t *testing.T) {
	t.Parallel()
	settings := roles.DefaultSettings()
	settings.Tiers = map[string]string{"nano": "tiny", "deci": "huge"}
	l := newLead(t, settings, map[string]string{"lead": "can_spawn: true\nmodel: own", "tiered": "model: nano", "plain": ""})
	l.must(
		`subagent_start {"async": true, "prompt": "a", "name": "tiered"}`,
		`subagent_start {"async": true, "prompt": "b", "name": "tiered", "model": "deci"}`,
		`subagent_start {"async": true, "prompt": "c", "name": "tiered", "model": "exact"}`,
		`subagent_start {"async": true, "prompt": "d", "name": "plain"}`,
	)
	assert.Equal(t, []string{"tiny", "huge", "exact", "own"}, lo.Map(l.task.Children, func(n api.Node, _ int) string { return n.Grant.Model }))
}

func TestToCancelOrForkAHelperNeedsItsRolesConsent(t *testing.T) {
	t.Parallel()
	l := newLead(t, roles.DefaultSettings(), map[string]string{"lead": "can_spawn: true", "plain": "", "open": "forkable: true"})
	l.must(`subagent_start {"async": true, "prompt": "a", "name": "plain"}`, `subagent_start {"async": true, "prompt": "b", "name": "open"}`)
	l.task.Children[0].Started, l.task.Children[1].Started = true, true
	plain, open := l.task.ChildID(0), l.task.ChildID(1)

	for _, call := range []string{
		fmt.Sprintf(`subagent_cancel {"task_id": %q, "reason": "x"}`, plain),
		fmt.Sprintf(`subagent_fork {"task_id": %q, "prompt": "c"}`, plain),
		fmt.Sprintf(`subagent_fork {"task_id": %q, "prompt": "c", "cancel": true}`, open),
	} {
		assert.Equal(t, api.CodeNotAllowed, l.call(call).Code, call)
	}
	l.must(fmt.Sprintf(`subagent_fork {"task_id": %q, "prompt": "c"}`, open))
	assert.Equal(t, []bool{false, false, false}, lo.Map(l.task.Children, func(n api.Node, _ int) bool { return n.Dismissed }))
}
