package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestDispatchKeepsToItsMaxAndLabel(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("fixer", `mark started "$(cat)"; await go`,
		"dispatch: {trigger: has_open_issues, max: 2, label: bug, pre_claim: false}", `prompt_template: "{{issue_id}}"`, "budget: 3")
	w := world.team()
	bug := []string{"Bug"}
	w.add(api.Draft{}, api.Draft{Labels: bug}, api.Draft{Labels: bug}, api.Draft{Labels: bug, Priority: new(20)})

	assert.ElementsMatch(t, []string{"4", "2"}, w.awaitLines("started", 2))
	assert.Equal(t, []string{"fixer", "fixer"}, w.woken())
	assert.InDelta(t, 3, w.show(w.get(4).TaskID).Grant.Budget, 0)

	w.mark("go")
	w.awaitIssue(3, api.IssueCompleted)
	w.awaitQuiet()
	assert.Len(t, w.lines("started"), 3)
	assert.Equal(t, api.IssueOpen, w.get(1).Status)
}

func TestDispatchWhenIdleOrAlways(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("lead", `mark busy; await go`)
	world.role("planner", `mark idle`, "dispatch: {trigger: idle}")
	world.role("watcher", `must create_issue '{"title": "Its own change"}'; mark always`, "dispatch: {trigger: always}", "permissions: [manage_issues]")
	world.detach("Keep the project busy")
	world.awaitMark("busy")
	w := world.team()

	w.awaitLines("always", 1)
	w.awaitQuiet()
	w.issue("comment", "1", "A change by a person").ok()
	w.awaitLines("always", 2)
	w.awaitQuiet()
	assert.Empty(t, w.marked("idle"))

	w.mark("go")
	w.awaitLines("idle", 1)
	w.awaitQuiet()
	assert.Len(t, w.lines("always"), 2)
	assert.Len(t, w.lines("idle"), 1)
}

func TestDispatchCountsAWakeWithoutAClaimAsAFailure(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", `echo "Not today"`)
	w := world.team("ann:dev", "bob:dev")
	w.add(forDev(1)...)

	w.awaitQuiet()

	issue := w.get(1)
	require.NotNil(t, issue.RetryAt)
	assert.Contains(t, issue.Note, "without claiming")
}

func TestDispatchStopsAtTheDailyBudget(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", `mark ran; must report_usage '{"usd": 1}'`, onOpenIssues)
	world.role("lead", `must report_usage '{"usd": 1}'`)
	w := world.teamWith("daily_budget: 1.5")
	w.add(api.Draft{}, api.Draft{}, api.Draft{})

	w.awaitLines("ran", 2)
	w.awaitQuiet()
	w.run("A person's task is not held to it").done()

	shown := decode[boardJSON](w.baton("board", "--json").ok())
	assert.InDelta(t, 2, shown.Spent, 0)
	require.Len(t, shown.Waiting, 1)
	assert.Contains(t, shown.Waiting[0], "daily_budget")
	assert.Equal(t, []int{2, 3}, issueIDs(shown.Issues))

	w.settings("daily_budget: 10")
	w.baton("apply").ok()
	w.awaitIssue(3, api.IssueCompleted)
}

func TestDispatchStopsIssuesThatBegetIssues(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", `must create_issue '{"title": "More work"}'`, onOpenIssues, "permissions: [manage_issues]")
	w := world.teamWith("orchestration: {max_generations: 1}")
	w.add(api.Draft{})

	w.awaitQuiet()

	assert.Equal(t, []int{3}, issueIDs(w.issues("--status", "blocked")))
	w.awaitTasks(2)
}
