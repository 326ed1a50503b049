package e2e

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/api"
)

// This file has the eight promises of the pull queue. `task knife` breaks the
// first two, and finds their tests by name and by their messages.

// A startingGate holds every bid back until all claimants have a candidate, so
// that only the lock can tell them apart.
type startingGate struct {
	client.Client
	waiting *sync.WaitGroup
}

func (g startingGate) SignalWithStartWorkflow(ctx context.Context, id, signal string, arg any, o client.StartWorkflowOptions, workflow any, args ...any) (client.WorkflowRun, error) {
	g.waiting.Done()
	g.waiting.Wait()
	return g.Client.SignalWithStartWorkflow(ctx, id, signal, arg, o, workflow, args...)
}

func TestPullQueueSingleWinner(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).team("ann:dev:external", "bob:dev:external")
	w.add(forDev(1)...)
	names := []string{"ann", "bob"}
	gate, gated := startingGate{w.board.Temporal, new(sync.WaitGroup)}, w.board
	gate.waiting.Add(len(names))
	gated.Temporal = gate

	claims := make([]api.Claimed, len(names))
	var group errgroup.Group
	for i, name := range names {
		group.Go(func() error {
			claim, err := gated.Claim(t.Context(), api.Proposal{Request: name, By: asMember(name)})
			claims[i] = claim.Claimed
			return err
		})
	}
	require.NoError(t, group.Wait())

	won, lost := lo.FilterReject(claims, func(c api.Claimed, _ int) bool { return c.Issue != nil })
	require.Len(t, won, 1, "exactly one claimant wins")
	assert.Equal(t, api.ReasonTaken, lost[0].Reason)
	assert.Equal(t, won[0].Issue.Holder, w.get(1).Holder)
}

func TestPullQueueRoleMatch(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).team("ann:Dev:external", "quin:QA:external")
	w.issue("add", "Check it", "--role", "qa").ok()

	claim := w.issue("claim", "1", "--as", "ann")
	require.Equal(t, 1, claim.code, "a member of another role is refused: %s", claim)
	claim.refused(1, api.CodeNotInRole)
	assert.Equal(t, api.ReasonEmpty, w.claim("ann").Reason)
	assert.Equal(t, "quin", w.claim("QUIN").Issue.Holder)
	w.issue("add", "Draw it", "--role", "designer").refused(1, api.CodeNoMemberWithRole)
}

func TestPullQueueOneIssueAtATime(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).team("ann:dev:external")
	w.add(api.Draft{Role: "dev"}, api.Draft{Role: "dev", Priority: new(20)}, api.Draft{Role: "dev", Priority: new(20)})
	require.Equal(t, 2, w.claim("ann").Issue.ID, "the highest priority, and then the oldest")
	before := w.issues()

	second := w.issue("claim", "--as", "ann").ok()
	assert.Contains(t, second.stdout, `"issue": null`)
	assert.Equal(t, api.ReasonWIP, decode[api.Claimed](second).Reason)
	assert.Equal(t, api.ReasonWIP, w.claim("ann", "3").Reason)
	assert.Equal(t, before, w.issues())
}

func TestPullQueueWakeList(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", claimNext+`mark claimed; await go`)
	world.role("ops", `mark wrong`)
	world.role("lead", `must track_tasks '{"tasks": [{"title": "One", "queue": true, "role": "DEV"}]}'`, "permissions: [manage_issues]")
	w := world.team("desk:dev:external", "oli:ops", "boss:lead", "ann:dev", "bob:dev")

	w.run("Enqueue").done()
	w.awaitLines("claimed", 1)
	assert.Equal(t, []string{"ann"}, w.woken())
	w.add(forDev(2)...)
	w.awaitLines("claimed", 2)
	assert.Equal(t, []string{"ann", "bob"}, w.woken())
	assert.Equal(t, api.IssueOpen, w.get(3).Status, "a member in mid-turn is handed nothing")

	w.mark("go")
	for id := 1; id <= 3; id++ {
		w.awaitIssue(id, api.IssueCompleted)
	}
	w.awaitQuiet()
	w.awaitTasks(4)
	assert.Empty(t, w.marked("wrong"))
}

func TestPullQueueCheapWake(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", `keep wake; tool track_tasks '{"claim": true}' | keep claim; tool track_tasks '{"claim": true}' | keep again`,
		`prompt_template: "{{prompt}} {{issue_body}}"`)
	w := world.team("ann:dev")
	body := "The parser drops the last token. " + strings.Repeat("More detail. ", 1000)

	w.issue("add", "Fix the parser", "--role", "dev", "--body", body).ok()
	w.awaitIssue(1, api.IssueCompleted)

	wake := w.marked("wake")
	assert.Contains(t, wake, "#1")
	assert.Contains(t, wake, "Fix the parser")
	assert.NotContains(t, wake, "drops the last token")
	assert.Less(t, len(wake), 400)
	assert.Equal(t, body, markedJSON[api.Claimed](w.world, "claim").Issue.Body)
	assert.Equal(t, api.ReasonWIP, markedJSON[api.Claimed](w.world, "again").Reason)
}

func TestPullQueueBlockedRoundTrip(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).team("ann:dev:external", "bob:dev:external")
	w.add(forDev(2)...)
	w.claim("ann")

	before := time.Now()
	issue := w.issue("release", "1", "--as", "ann", "--reason", "The key is missing", "--retry-in", "1h").issue()
	assert.Equal(t, []any{api.IssueOpen, "", "The key is missing"}, []any{issue.Status, issue.Holder, issue.Note})
	assert.WithinRange(t, *issue.RetryAt, before.Add(time.Hour), time.Now().Add(time.Hour))
	assert.Equal(t, api.ReasonEmpty, w.claim("bob", "1").Reason)
	require.Equal(t, 2, w.claim("ann").Issue.ID)

	before = time.Now()
	w.issue("release", "2", "--as", "ann", "--retry-in", "1s").ok()
	w.eventually("the issue to be offered again", func() bool { return w.claim("bob").Issue != nil })
	assert.Greater(t, time.Since(before), time.Second)
	before = time.Now()
	assert.WithinRange(t, *w.issue("release", "2", "--as", "bob").issue().RetryAt, before.Add(time.Minute), time.Now().Add(time.Minute))
}

// boardJSON is what `baton board --json` promises.
type boardJSON struct {
	Queues []struct {
		Role  string `json:"role"`
		Depth int    `json:"depth"`
		Wait  *int   `json:"oldest_wait_secs"`
	} `json:"queues"`
	Members []struct{ Name, State string } `json:"members"`
	Issues  []api.Issue                    `json:"issues"`
	Spent   float64                        `json:"spent_usd"`
	Waiting []string                       `json:"waiting"`
}

func TestPullQueueBoardLine(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("lead", `tool track_tasks '{}'`, "permissions: [manage_issues]")
	w := world.team("ann:dev:external", "oli:ops:external", "quin:qa:external")
	w.add(append(forDev(2), api.Draft{Role: "ops"})...)

	for _, text := range []string{w.baton("board").ok().stdout, w.run("Look").done().Text} {
		assert.Regexp(t, `dev: 2 waiting, oldest \d+[sm]`, text)
		assert.Regexp(t, `ops: 1 waiting, oldest \d+[sm]`, text)
		assert.NotContains(t, text, "qa:")
	}
	queues := decode[boardJSON](w.baton("board", "--json").ok()).Queues
	require.Len(t, queues, 2)
	assert.Equal(t, []any{"dev", 2}, []any{queues[0].Role, queues[0].Depth})
	assert.NotNil(t, queues[0].Wait)
}

func TestPullQueueSameBoard(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", `tool track_tasks '{"claim": true}' | keep claim; hang`)
	w := world.team("ann:dev", "bob:dev")
	w.issue("add", "The only card", "--assignee", "bob").ok()
	w.awaitMark("claim")

	card := *markedJSON[api.Claimed](w.world, "claim").Issue
	assert.Equal(t, []any{api.IssueClaimed, "bob"}, []any{card.Status, card.Holder})
	shown := decode[boardJSON](w.baton("board", "--json").ok())
	assert.Equal(t, []api.Issue{card}, shown.Issues)
	assert.Equal(t, []api.Issue{card}, w.issues())
	assert.Equal(t, []struct{ Name, State string }{{"ann", "idle"}, {"bob", "working"}}, shown.Members)
	assert.Equal(t, 1, strings.Count(w.baton("board").ok().stdout, "The only card"))
	assert.Equal(t, new(1), w.show(card.TaskID).IssueID)
}
