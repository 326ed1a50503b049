package policy_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
)

func planner(p api.SpawnPolicy) *api.State {
	p.MaxTasks = max(p.MaxTasks, 1)
	return lead(func(r *api.Role) {
		r.SpawnPolicy = &p
		r.Grant = api.Grant{
			Backend: "claude", Model: "opus", Repo: "acme/widgets", Tools: []string{"manage_issues", "merge_pr"},
			Budget: api.Dollar, Priority: 40, ReadOnly: true,
		}
	})
}

func queue(s *api.State, h api.Handoff) api.Reply {
	h.Attempt = s.Turn.Attempt
	return policy.Queue(s, h).Apply()
}

func tools(names ...string) *[]string { return &names }

func TestQueuedGrants(t *testing.T) {
	t.Parallel()
	type p = api.SpawnPolicy
	type h = api.Handoff
	for name, c := range map[string]struct {
		policy p
		call   h
		want   func(*api.Grant) // how it differs from a copy of the caller
	}{
		"an empty policy queues a copy":    {p{}, h{}, func(*api.Grant) {}},
		"lists change no default":          {p{Backends: []string{"command"}, Tools: []string{"create_pr"}}, h{}, func(*api.Grant) {}},
		"a listed backend":                 {p{Backends: []string{"command"}}, h{Backend: new("command")}, func(g *api.Grant) { g.Backend = "command" }},
		"a listed model":                   {p{Models: []string{"haiku"}}, h{Model: new("haiku")}, func(g *api.Grant) { g.Model = "haiku" }},
		"a listed repo":                    {p{Repos: []string{"acme/docs"}}, h{Repo: new("acme/docs")}, func(g *api.Grant) { g.Repo = "acme/docs" }},
		"no tools":                         {p{}, h{Tools: tools()}, func(g *api.Grant) { g.Tools = nil }},
		"a tool that the caller holds":     {p{}, h{Tools: tools("merge_pr")}, func(g *api.Grant) { g.Tools = []string{"merge_pr"} }},
		"a tool that only the policy has":  {p{Tools: []string{"create_pr"}}, h{Tools: tools("create_pr", "create_pr")}, func(g *api.Grant) { g.Tools = []string{"create_pr"} }},
		"the tool that everyone holds":     {p{}, h{Tools: tools("get_pr_comments")}, func(g *api.Grant) { g.Tools = nil }},
		"max_budget is the default":        {p{MaxBudget: 2 * api.Dollar}, h{}, func(g *api.Grant) { g.Budget = 2 * api.Dollar }},
		"a budget at max_budget":           {p{MaxBudget: 8 * api.Dollar}, h{Budget: new(8 * api.Dollar)}, func(g *api.Grant) { g.Budget = 8 * api.Dollar }},
		"a budget under max_budget":        {p{MaxBudget: 8 * api.Dollar}, h{Budget: new(api.Dollar)}, func(g *api.Grant) { g.Budget = api.Dollar }},
		"the priority is the policy's":     {p{Priority: 20}, h{}, func(g *api.Grant) { g.Priority = 20 }},
		"the policy may let a child write": {p{ReadOnly: new(false)}, h{}, func(g *api.Grant) { g.ReadOnly = false }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := planner(c.policy)
			want := s.Role.Grant
			want.Budget, want.Priority = 4*api.Dollar, 0
			c.want(&want)
			require.Nil(t, queue(s, c.call).Refusal)
			assert.Equal(t, want, policy.Child(s, 0, time.Time{}).Role.Grant)
		})
	}
}

func TestQueueRefusals(t *testing.T) {
	t.Parallel()
	type p = api.SpawnPolicy
	type h = api.Handoff
	for name, c := range map[string]struct {
		policy  p
		call    h
		code    api.Code
		allowed []string
		says    string
	}{
		"the caller's own backend": {p{}, h{Backend: new("claude")}, api.CodeNotAllowed, []string{}, "backend"},
		"the caller's own model":   {p{Models: []string{"haiku"}}, h{Model: new("opus")}, api.CodeNotAllowed, []string{"haiku"}, "opus"},
		"an empty name":            {p{Models: []string{"haiku"}}, h{Model: new("")}, api.CodeNotAllowed, []string{"haiku"}, "model"},
		"an unlisted repo":         {p{Repos: []string{"acme/docs"}}, h{Repo: new("acme/x")}, api.CodeNotAllowed, []string{"acme/docs"}, "acme/x"},
		"an unlisted tool":         {p{Tools: []string{"comment"}}, h{Tools: tools("create_pr")}, api.CodeNotAllowed, []string{"comment", "manage_issues", "merge_pr"}, "create_pr"},
		"queue_task as a tool":     {p{}, h{Tools: tools("queue_task")}, api.CodeNotAllowed, []string{"manage_issues", "merge_pr"}, "queue_task"},
		"a budget with no ceiling": {p{}, h{Budget: new(api.Dollar)}, api.CodeNotAllowed, []string{}, "$4.00"},
		"a budget over it":         {p{MaxBudget: 6 * api.Dollar}, h{Budget: new(6*api.Dollar + 1)}, api.CodeOverBudget, nil, "$6.00"},
		"a negative budget":        {p{MaxBudget: 6 * api.Dollar}, h{Budget: new(-api.Dollar)}, api.CodeBadArgument, nil, "budget"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := planner(c.policy)
			reply := queue(s, c.call)
			require.Equal(t, c.code, codeOf(reply))
			assert.Equal(t, c.allowed, reply.Refusal.Allowed)
			assert.Contains(t, reply.Refusal.Message, c.says)
			assert.Nil(t, queue(s, h{}).Refusal, "a refusal must use up no allowance")
		})
	}
}

func TestNoPolicyQueuesNothing(t *testing.T) {
	t.Parallel()
	assert.Equal(t, api.CodeNotAllowed, codeOf(queue(lead(), api.Handoff{})))
}

func TestTheQueueAllowanceLastsATasksWholeLife(t *testing.T) {
	t.Parallel()
	s := planner(api.SpawnPolicy{MaxTasks: 2})
	first := queue(s, api.Handoff{Digest: "a"})
	crash(s)
	assert.Equal(t, first, queue(s, api.Handoff{Digest: "a"}))

	assign(s, "does not count")
	finishTurn(s)
	runChildren(t, s, nil)
	require.Equal(t, policy.StepResume, step(s))
	policy.Begin(s)
	assert.Nil(t, queue(s, api.Handoff{Digest: "a"}).Refusal)

	policy.Book(s, api.TurnResult{Stop: api.StopFailed})
	reopen(s, api.StatusFailed, api.Dollar)
	policy.Begin(s)
	assert.Equal(t, api.CodeMaxTasks, codeOf(queue(s, api.Handoff{Digest: "b"})))
}

func TestAQueuedTaskIsNotWaitedOrPaidForAndCreatesNothing(t *testing.T) {
	t.Parallel()
	s := planner(api.SpawnPolicy{})
	queue(s, api.Handoff{})
	s.Children[0].Started = true
	finishTurn(s)
	assert.Equal(t, api.StatusDone, ending(t, s).Status)
	assert.Equal(t, policy.Ledger{Left: api.Dollar}, policy.Account(s))

	child := policy.Child(s, 0, time.Time{})
	assert.Equal(t, "r", child.SpawnedBy)
	assert.Equal(t, 4*api.Dollar, child.Share)
	assert.False(t, policy.MayAsk(&child))
	policy.Begin(&child)
	assert.Equal(t, api.CodeNotAllowed, codeOf(queue(&child, api.Handoff{})))
	assert.Equal(t, api.CodeUnknownRole, codeOf(create(&child, "a")))
}
