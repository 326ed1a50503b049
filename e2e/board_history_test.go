package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"github.com/baton/baton/api"
)

func TestBoardKeepsItsCardsAcrossRuns(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).team("ann:dev:external", "bob:dev:external")
	w.add(forDev(600)...)
	add := api.Change{Request: "once", Kind: api.ChangeAdd, Drafts: []api.Draft{{Title: "Last", Role: "dev", Priority: new(40), DependsOn: []int{300}}}}
	_, err := w.board.Change(t.Context(), add)
	require.NoError(t, err)
	w.issue("close", "300").ok()
	w.claim("ann", "599")
	before := w.issues()

	w.outgrow(api.BoardID(w.project), api.EndedSignal)

	_, err = w.board.Change(t.Context(), add)
	require.NoError(t, err)
	assert.Len(t, before, 601)
	assert.Equal(t, before, w.issues())
	assert.Equal(t, api.ReasonWIP, w.claim("ann").Reason)
	assert.Equal(t, 601, w.claim("bob").Issue.ID)
	assert.Equal(t, 602, w.issue("add", "Next").issue().ID)
	w.replay("board-pages", api.BoardID(w.project))
}

func TestBoardWithNothingToDoWaitsForNothing(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", claimNext+"mark ran")
	w := world.team("ann:dev")
	w.add(forDev(1)...)
	w.awaitIssue(1, api.IssueCompleted)
	w.awaitQuiet()

	// With no timer and no activity, only a change from outside can wake it.
	w.eventually("the board to be at rest", func() bool {
		pending := 0
		for _, event := range w.histories(w.board.Temporal, api.BoardID(w.project))[0].Events {
			pending += map[enums.EventType]int{
				enums.EVENT_TYPE_TIMER_STARTED: 1, enums.EVENT_TYPE_TIMER_FIRED: -1, enums.EVENT_TYPE_TIMER_CANCELED: -1,
				enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED: 1, enums.EVENT_TYPE_ACTIVITY_TASK_COMPLETED: -1,
			}[event.GetEventType()]
		}
		return pending == 0
	})
	assert.Len(t, w.lines("ran"), 1)
}

func TestHistoriesOfIssuesReplay(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", claimNext+`mark task "$BATON_TASK_ID"; echo work >file`)
	world.role("critic", `must decide_issue '{"issue_id": 1, "decision": "approve"}'`, "permissions: [review_issues]", "dispatch: {trigger: has_in_review_issues}")
	w := world.team("ann:dev", "desk:ops:external", "other:ops:external")
	w.add(api.Draft{Role: "dev"}, api.Draft{Role: "ops"})
	w.claim("desk")
	w.issue("renew", "2", "--as", "desk").ok()
	w.issue("release", "2", "--as", "desk", "--reason", "Later").ok()
	w.issue("reopen", "2").ok()
	w.claim("other")
	w.issue("close", "2", "--abandon").ok()
	w.awaitIssue(1, api.IssueCompleted)
	w.awaitQuiet()

	locks := []string{w.lockID(1), w.lockID(2)}
	for _, lock := range locks {
		require.NoError(t, w.board.Temporal.GetWorkflow(t.Context(), lock, "").Get(t.Context(), nil), "a lock ends with its issue")
	}
	w.replay("board", api.BoardID(w.project))
	w.replay("lock", locks...)
	w.replay("claim", w.wait(w.awaitMark("task")).done().ID)
}
