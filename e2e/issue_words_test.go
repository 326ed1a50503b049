package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted/forges"
	"github.com/baton/baton/internal/tree"
)

func TestIssueWhoseAgentIsBlockedGoesToAPerson(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", `mark runs; keep prompt
		[ -e draft ] || { touch draft; must return_result '{"text": "Half done", "status": "blocked", "reason": "I need a key"}'; }`, onOpenIssues)
	w := world.team()
	w.add(api.Draft{})

	assert.Contains(t, w.awaitIssue(1, api.IssueBlocked).Note, "I need a key")
	assert.Len(t, w.lines("runs"), 1)

	w.issue("comment", "1", "The key is in the vault").ok()
	w.issue("reopen", "1").ok()
	w.awaitIssue(1, api.IssueCompleted)
	assert.Contains(t, w.marked("prompt"), "The key is in the vault")
}

func TestIssueNamesTheTaskThatClaimedIt(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", `mark task "$BATON_TASK_ID"; await added; [ $BATON_TURN != 1 ] || `+claimNext+`echo "$BATON_TASK_ID" >"work-$BATON_TURN"`)
	w := world.team("ann:dev")
	w.add(api.Draft{Title: "Woken for", Role: "dev"})
	id := w.awaitLines("task", 1)[0]
	w.add(api.Draft{Title: "Urgent", Role: "dev", Priority: new(40)})
	w.mark("added")

	task := w.wait(id).done()

	assert.Equal(t, "#2 Urgent", task.Title)
	assert.Equal(t, "Urgent", w.git("log", "--format=%s", "main.."+w.awaitIssue(2, api.IssueCompleted).Branch))
	assert.Equal(t, "Woken for", w.git("log", "--format=%s", "main.."+w.awaitIssue(1, api.IssueCompleted).Branch))
	described, err := w.board.Temporal.DescribeWorkflowExecution(t.Context(), id, "")
	require.NoError(t, err)
	assert.Equal(t, task.Title, tree.Attribute(described.GetWorkflowExecutionInfo(), api.AttrTitle))

	w.baton("continue", id, "More").ok()
	w.baton("merge", id, "--squash").ok()
	assert.NotContains(t, w.git("log", "--format=%B", "main", task.Branch), "#")
}

func TestIssueTellsEveryTaskWhatIsStillAsked(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", `mark runs; n=$(($(wc -l <"$MARKS/runs"))); keep prompt$n; echo $n >round; [ $n != 2 ]`, onOpenIssues)
	world.role("critic", "", "permissions: [review_issues]")
	w := world.team("desk:critic:external")
	w.add(api.Draft{})
	w.awaitIssue(1, api.IssueInReview)
	w.issue("comment", "1", "Keep the old flag").ok()
	w.issue("review", "1", "--reject", "--notes", "Handle the empty case").ok()
	w.eventually("the rework to fail", func() bool { return w.get(1).RetryAt != nil })
	assert.Equal(t, "Handle the empty case", w.get(1).Rejection)
	w.issue("reopen", "1").ok()

	assert.Empty(t, w.awaitIssue(1, api.IssueInReview).Rejection)

	for _, prompt := range []string{"prompt2", "prompt3"} {
		assert.Regexp(t, `(?s)Keep the old flag.*rejected.*Handle the empty case`, w.marked(prompt))
	}
}

func TestIssueNumberOfTheBoardStaysOffTheForge(t *testing.T) {
	t.Parallel()
	h := newHosted(t, forges.NewGitHub(t), "").clone(t, "numbers", forges.Account)
	h.role("dev", `echo work >file; must create_pr '{"title": "Fix #1", "body": "Closes #1. See #12 and ann/other#1."}'; echo more >>file`,
		onOpenIssues, "permissions: [create_pr]")
	w := h.team()
	w.add(api.Draft{Title: "Greet"})
	w.awaitIssue(1, api.IssueInReview)

	pull := h.hub.Pulls(h.repo)[0]
	assert.Equal(t, "Fix issue 1", pull.Title)
	assert.Contains(t, pull.Body, "Closes issue 1. See #12 and ann/other#1.")
	assert.Equal(t, "Greet\nGreet", w.git("log", "--format=%s", fmt.Sprint("main..", pull.Commit)))
}
