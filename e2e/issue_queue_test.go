package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestIssueOfAQueuedTaskIsUnclaimedAndInScope(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	refusals := []struct {
		args string
		code api.Code
	}{
		{`"issue_id": 1, "pre_claim": true`, api.CodeAlreadyClaimed}, // the caller's own
		{`"issue_id": 1`, api.CodeAlreadyClaimed},
		{`"issue_id": 4`, api.CodeAlreadyClaimed},
		{`"issue_id": 5`, api.CodeOutOfScope},
		{`"issue_id": 99`, api.CodeUnknownIssue},
		{`"pre_claim": true`, api.CodeBadArgument},
		{`"issue_id": 3, "pre_claim": true, "model": "opus"`, api.CodeNotAllowed},
	}
	var calls []string
	for _, r := range refusals {
		calls = append(calls, `{"prompt": "job", `+r.args+`}`)
	}
	calls = append(calls, `{"prompt": "job", "issue_id": 2, "pre_claim": true}`, `{"prompt": "job too", "issue_id": 3, "pre_claim": true}`)
	world.role("lead", asJob(`await go
		must comment_issue '{"issue_id": 3, "body": "A sibling is within the scope of the caller"}'
		{ tool comment_issue '{"issue_id": 5, "body": "Outside"}' || true; } | keep outside`)+
		`must claim_issue '{"issue_id": 1}'; mark claimed; await split`+"\n"+queueCalls(calls...)+`tool get_issue '{"issue_id": 2}' | keep bound`,
		"permissions: [work_issues]", "spawn_policy: {allow_pre_claim: true}")
	w := world.team("ann:dev:external")
	w.add(api.Draft{})
	id := w.detach("Plan")
	w.awaitMark("claimed")
	w.add(api.Draft{Parent: 1}, api.Draft{Parent: 1}, api.Draft{Parent: 1}, api.Draft{})
	w.claim("ann", "4")
	w.mark("split")

	root := w.wait(id).done()

	for i, r := range refusals {
		assert.Equal(t, r.code, w.refusal(fmt.Sprint("queue", i)).Code, r.args)
	}
	require.Len(t, root.Children, 1, "no refusal used up the allowance")
	assert.Equal(t, api.CodeMaxTasks, w.refusal(fmt.Sprint("queue", len(calls)-1)).Code)
	assert.Equal(t, api.IssueOpen, w.get(3).Status, "no refusal left a claim")
	child := root.Children[0].ID
	assert.Equal(t, child, markedJSON[api.Claimed](w.world, "bound").Issue.Holder)
	assert.Equal(t, child, w.get(2).Holder, "the claim outlasts the caller")

	w.mark("go")
	assert.Equal(t, new(2), w.wait(child).done().IssueID)
	assert.Equal(t, api.CodeOutOfScope, w.refusal("outside").Code)
	w.awaitIssue(2, api.IssueCompleted)
}

func TestIssueIsPreClaimedOnlyIfThePolicyAllows(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("lead", asJob(`printf '%s\n' "$message" | keep message; await go`)+
		queueCalls(`{"prompt": "job", "issue_id": 1, "pre_claim": true}`, `{"prompt": "job", "issue_id": 2}`), "spawn_policy: {}")
	w := world.team()
	w.add(api.Draft{}, api.Draft{Title: "Anywhere in the project", Body: api.Inline("The details")})

	root := w.run("Plan").done()

	assert.Equal(t, api.CodeNotAllowed, w.refusal("queue0").Code)
	assert.Equal(t, api.IssueOpen, w.get(1).Status)
	w.awaitMark("message")
	assert.Contains(t, w.marked("message"), "The details")
	assert.Equal(t, root.Children[0].ID, w.get(2).Holder, "it claims its issue before its agent runs")
	w.mark("go")
	w.awaitIssue(2, api.IssueCompleted)
}
