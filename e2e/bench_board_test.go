//go:build bench

package e2e

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/baton/baton/api"
)

const claimSamples = 25

func measureWake(world *world) []float64 {
	world.role("dev", `mark "woken-$(cat)"; `+claimNext, `prompt_template: "{{issue_id}}"`)
	w := world.team("ann:dev")
	return lo.Times(15, func(i int) float64 {
		began := time.Now()
		w.issue("add", "Work", "--role", "dev").ok()
		woken := w.markedAt(fmt.Sprint("woken-", i+1))
		w.awaitIssue(i+1, api.IssueCompleted)
		w.awaitQuiet()
		return woken.Sub(began).Seconds()
	})
}

// timedClaims makes a project with that many open issues. The function that it
// returns times the claim of its i'th member.
func timedClaims(world *world, open int) func(i int) float64 {
	project := world.at(filepath.Join(world.dir, fmt.Sprint("open-", open)))
	project.trust()
	members, names := outsiders(claimSamples)
	w := project.team(members...)
	w.add(forDev(open)...)
	return func(i int) float64 {
		return secondsFor(func() {
			claim, err := w.board.Claim(w.t.Context(), api.Proposal{Request: names[i], By: asMember(names[i])})
			require.NoError(w.t, err)
			require.NotNil(w.t, claim.Issue)
		})
	}
}

// bareLock is the least that a lock claimed by signal could do.
func bareLock(ctx workflow.Context) error {
	var holder string
	if err := workflow.SetQueryHandler(ctx, "holder", func() (string, error) { return holder, nil }); err != nil {
		return err
	}
	workflow.GetSignalChannel(ctx, "claim").Receive(ctx, &holder)
	workflow.GetSignalChannel(ctx, "release").Receive(ctx, nil)
	return nil
}

func measureClaim(w *world) []float64 {
	const queue = "bare-lock"
	claim, c := timedClaims(w, 500), w.temporal()
	locks := worker.New(c, queue, worker.Options{})
	locks.RegisterWorkflow(bareLock)
	require.NoError(w.t, locks.Start())
	defer locks.Stop()

	return lo.Times(claimSamples, func(i int) float64 {
		id := fmt.Sprint(queue, i)
		bare := secondsFor(func() {
			_, err := c.SignalWithStartWorkflow(w.t.Context(), id, "claim", "ann", client.StartWorkflowOptions{TaskQueue: queue}, bareLock)
			require.NoError(w.t, err)
			for holder := ""; holder == ""; {
				answer, err := c.QueryWorkflow(w.t.Context(), id, "", "holder")
				require.NoError(w.t, err)
				require.NoError(w.t, answer.Get(&holder))
			}
		})
		defer letSettle()
		return claim(i) / bare
	})
}

// letSettle keeps what follows a claim, such as the lock's word to the board, out
// of the next sample.
func letSettle() { time.Sleep(200 * time.Millisecond) }

func measureFullBoard(w *world) []float64 {
	few, many := timedClaims(w, 500), timedClaims(w, api.MaxOpenIssues)
	return lo.Times(claimSamples, func(i int) float64 {
		base := few(i)
		letSettle()
		defer letSettle()
		return many(i) / base
	})
}
