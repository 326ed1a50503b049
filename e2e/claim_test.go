package e2e

import (
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestClaimByThirtyTwoProcessesHasOneWinner(t *testing.T) {
	t.Parallel()
	members, names := outsiders(32)
	w := sharedWorld(t).team(members...)
	w.add(forDev(1)...)

	var winners []string
	for i, c := range lo.Map(names, func(name string, _ int) *command { return w.start("issue", "claim", "--json", "--as", name) }) {
		if claim := decode[api.Claimed](c.wait().ok()); claim.Issue != nil {
			winners = append(winners, names[i])
		} else {
			assert.Contains(t, []api.ClaimReason{api.ReasonTaken, api.ReasonEmpty}, claim.Reason)
		}
	}
	assert.Equal(t, []string{w.get(1).Holder}, winners)
}

func TestClaimIsOnlyItsHoldersToRenewOrRelease(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).team("ann:dev:external", "bob:dev:external")
	w.add(forDev(1)...)
	w.issue("release", "1", "--as", "ann").refused(1, api.CodeNotAllowed)
	require.Equal(t, 1, w.claim("ann").Issue.Token)
	w.issue("release", "1", "--as", "ANN", "--token", "1", "--retry-in", "0s").ok()
	held := *w.claim("ann").Issue

	for _, verb := range []string{"release", "renew"} {
		w.issue(verb, "1", "--as", "bob").refused(1, api.CodeAlreadyClaimed)
		w.issue(verb, "1", "--as", "ann", "--token", "1").refused(1, api.CodeAlreadyClaimed)
		w.issue(verb, "1", "--as", "zed").refused(1, api.CodeUnknownMember)
	}
	assert.Equal(t, held, w.issue("renew", "#1", "--as", "ann", "--token", "3").issue())
}

func TestClaimAndReleaseCanBeRepeated(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).team("ann:dev:external")
	w.add(forDev(2)...)
	for range 2 {
		claim, err := w.board.Claim(t.Context(), api.Proposal{Request: "claim", By: asMember("ann")})
		require.NoError(t, err)
		require.NotNil(t, claim.Issue, claim.Message)
		assert.Equal(t, []int{1, 1}, []int{claim.Issue.ID, claim.Issue.Token})
	}
	for range 2 {
		issue, err := w.board.Release(t.Context(), "release", asMember("ann"), 1, api.Release{HandBack: true, Reason: api.Inline("Later")})
		require.NoError(t, err)
		assert.Equal(t, api.IssueOpen, issue.Status)
		assert.Len(t, issue.Comments, 1)
	}
}

func TestClaimEndsWithItsTask(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script, key string
		end         func(w team, task string)
	}{
		"failed":    {script: "exit 1"},
		"time":      {script: "hang", key: "max_duration_secs: 5"},
		"cancelled": {script: "hang", end: func(w team, task string) { w.cancel(task) }},
		"terminated": {script: "hang", end: func(w team, task string) {
			require.NoError(w.t, w.board.Temporal.TerminateWorkflow(w.t.Context(), task, "", "a test"))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			world := sharedWorld(t)
			world.role("dev", `mark task "$BATON_TASK_ID"; `+c.script, "dispatch: {trigger: has_open_issues}", c.key)
			w := world.team()
			w.add(api.Draft{})
			task := w.awaitMark("task")
			if c.end != nil {
				c.end(w, task)
			}

			issue := w.awaitIssue(1, api.IssueOpen)
			assert.Contains(t, issue.Note, task)
			assert.Contains(t, issue.Note, name)
			assert.WithinRange(t, *issue.RetryAt, issue.CreatedAt.Add(30*time.Second), time.Now().Add(30*time.Second))
			w.awaitQuiet()
		})
	}
}

func TestClaimOfAReplacedHolderWritesNothing(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("lead", `must claim_issue '{"issue_id": 1}'; mark claimed; await replaced
		{ tool comment_issue '{"issue_id": 1, "body": "Stale"}' || true; } | keep comment
		{ tool split_issue '{"children": [{"title": "Stale"}]}' || true; } | keep split
		{ tool release_claim || true; } | keep release`, "permissions: [work_issues]")
	w := world.team("ann:dev:external")
	w.add(api.Draft{})
	task := w.detach("Work")
	w.awaitMark("claimed")

	card, err := w.board.Card(t.Context(), 1)
	require.NoError(t, err)
	_, err = w.board.Release(t.Context(), "as if it had been given up for dead", api.Actor{Holder: card.Holder}, 1, api.Release{})
	require.NoError(t, err)
	held := *w.claim("ann", "1").Issue
	w.mark("replaced")
	w.wait(task).task()

	for _, write := range []string{"comment", "split", "release"} {
		assert.Equal(t, api.CodeAlreadyClaimed, w.refusal(write).Code, write)
	}
	assert.Equal(t, []api.Issue{held}, w.issues())
}

func TestClaimsAcrossAKilledEngine(t *testing.T) {
	t.Parallel()
	world := newWorld(t)
	world.role("dev", `mark "ran-$(cat)" "$BATON_TASK_ID"; await restarted`, "dispatch: {trigger: has_open_issues, max: 2}", `prompt_template: "{{issue_id}}"`)
	w := world.team()
	w.add(api.Draft{}, api.Draft{})
	kept, closed := w.awaitMark("ran-1"), w.awaitMark("ran-2")

	// The pause keeps the tasks down until the issue is closed, however slow the restart.
	w.baton("pause").ok()
	w.killEngine()
	w.issue("close", "2", "--abandon").ok()
	w.baton("unpause").ok()
	w.board = w.boardClient()
	w.awaitLines("ran-1", 2)
	w.mark("restarted")

	w.awaitIssue(1, api.IssueCompleted)
	assert.Equal(t, []string{kept, kept}, w.lines("ran-1"), "the task goes on under its claim")
	assert.Equal(t, api.StatusCancelled, w.wait(closed).task().Status)
	assert.Len(t, w.lines("ran-2"), 1, "work on an issue that was closed meanwhile is not restarted")
}
