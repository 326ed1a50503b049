package workflows_test

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"github.com/baton/baton/api"
	"github.com/baton/baton/workflows"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// skipping returns an environment whose clock starts at noon and skips every
// wait. Its workflow is cancelled after the given time.
func skipping(lasts time.Duration) *testsuite.TestWorkflowEnvironment {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment()
	env.SetTestTimeout(time.Minute)
	// A busy machine can starve a workflow for the default second.
	env.SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute})
	env.SetStartTime(noon)
	env.RegisterDelayedCallback(env.CancelWorkflow, lasts)
	workflows.Register(env)
	return env
}

func runUntilCancelled(t *testing.T, env *testsuite.TestWorkflowEnvironment, name string, in any) {
	t.Helper()
	env.ExecuteWorkflow(name, in)
	require.True(t, temporal.IsCanceledError(env.GetWorkflowError()), "%v", env.GetWorkflowError())
}

func staffedBoard(cards ...api.Card) api.Board {
	return api.Board{Project: "/project", Last: len(cards), Cards: cards, Config: api.BoardConfig{
		DailyBudget: 100 * api.Dollar,
		Members:     []api.Member{{Name: "ann", Role: "dev", Budget: api.Dollar}, {Name: "desk", Role: "ops", External: true}},
		Dispatchers: []api.Dispatcher{{Role: "planner", Trigger: api.TriggerIdle, Max: 1, Budget: api.Dollar}},
	}}
}

func TestAnIdleBoardSetsNoTimerAndStartsNothing(t *testing.T) {
	t.Parallel()
	env := skipping(time.Hour)
	var timers, activities atomic.Int32
	env.SetOnTimerScheduledListener(func(string, time.Duration) { timers.Add(1) })
	env.SetOnActivityStartedListener(func(*activity.Info, context.Context, converter.EncodedValues) { activities.Add(1) })
	for _, name := range []string{api.LaunchActivity, api.SurveyActivity} {
		env.RegisterActivityWithOptions(func(context.Context, any) error { return nil }, activity.RegisterOptions{Name: name})
	}

	runUntilCancelled(t, env, api.BoardWorkflow, staffedBoard(
		api.Card{ID: 1, Status: api.IssueOpen, Role: "ops"},
		api.Card{ID: 2, Status: api.IssueOpen, Role: "dev", DependsOn: []int{1}},
		api.Card{ID: 3, Status: api.IssueBlocked, Role: "dev"},
	))

	assert.Zero(t, timers.Load())
	assert.Zero(t, activities.Load())
}

func TestAnIssueThatAlwaysFailsIsTriedFiveTimes(t *testing.T) {
	t.Parallel()
	env := skipping(24 * time.Hour)
	var launches []time.Duration
	env.RegisterActivityWithOptions(func(_ context.Context, l api.Launch) (bool, error) {
		launches = append(launches, l.Auto.Since.Sub(noon))
		return false, temporal.NewNonRetryableApplicationError("the role is broken", "", nil)
	}, activity.RegisterOptions{Name: api.LaunchActivity})

	runUntilCancelled(t, env, api.BoardWorkflow, staffedBoard(api.Card{ID: 1, Status: api.IssueOpen, Role: "dev"}))

	assert.Equal(t, []time.Duration{0, 30 * time.Second, 150 * time.Second, 750 * time.Second, 2550 * time.Second}, launches)
	answer, err := env.QueryWorkflow(api.CardsQuery, api.CardFilter{})
	require.NoError(t, err)
	var page api.CardPage
	require.NoError(t, answer.Get(&page))
	assert.Equal(t, api.IssueBlocked, page.Cards[0].Status)
	assert.Contains(t, page.Cards[0].Note.Preview, "the role is broken")
}

func TestALaunchHasTheCandidateOfItsPreClaim(t *testing.T) {
	t.Parallel()
	env := skipping(10 * time.Second)
	launches := map[int]api.Launch{}
	env.RegisterActivityWithOptions(func(_ context.Context, l api.Launch) (bool, error) {
		launches[l.Auto.Issue] = l
		return true, nil
	}, activity.RegisterOptions{Name: api.LaunchActivity})
	// The last run was launching this task, and has claimed the issue for it.
	board := staffedBoard(api.Card{ID: 1, Status: api.IssueClaimed, Role: "qa", Token: 1, Holder: api.Holder{Task: "qa-1"}}, api.Card{ID: 2, Status: api.IssueOpen, Role: "qa", Token: 4})
	board.Key, board.AutoTasks = "key", []api.AutoTask{{Task: "qa-1", Role: "qa", Issue: 1, PreClaim: true, Claimed: true, Unlaunched: true}}
	board.Config.Dispatchers = []api.Dispatcher{{Role: "qa", Trigger: api.TriggerOpen, Max: 2, PreClaim: true, Budget: api.Dollar}}
	// Activities run at once, so the second waits for the first.
	board.Cards[1].RetryAt = noon.Add(time.Second)

	runUntilCancelled(t, env, api.BoardWorkflow, board)

	require.Len(t, launches, 2)
	assert.Nil(t, launches[1].Candidate)
	c := launches[2].Candidate
	require.NotNil(t, c)
	assert.Equal(t, api.Holder{Task: launches[2].Auto.Task, Role: "qa", Trigger: "qa"}, c.Holder)
	assert.Equal(t, []any{"key", 2, 4}, []any{c.Board, c.Card.ID, c.Card.Token})
	assert.WithinDuration(t, noon.Add(21*time.Second), c.Deadline, time.Second)
}

func TestABoardLooksAfterTheLocksOfHeldIssues(t *testing.T) {
	t.Parallel()
	env := skipping(time.Hour)
	desk := api.Holder{Member: "desk"}
	var looks []time.Duration
	env.RegisterActivityWithOptions(func(_ context.Context, r api.Relock) error {
		assert.Equal(t, []api.Card{{ID: 2, Token: 3, Holder: desk}}, r.Cards)
		looks = append(looks, env.Now().Sub(noon).Round(time.Minute))
		return nil
	}, activity.RegisterOptions{Name: api.RelockActivity})
	env.RegisterDelayedCallback(func() { env.SignalWorkflow(api.HeldSignal, api.Holding{Issue: 2, Token: 4}) }, 12*time.Minute)

	runUntilCancelled(t, env, api.BoardWorkflow, api.Board{Project: "/project", Last: 2, Cards: []api.Card{
		{ID: 1, Status: api.IssueOpen}, {ID: 2, Status: api.IssueClaimed, Token: 3, Holder: desk},
	}})

	assert.Equal(t, []time.Duration{5 * time.Minute, 10 * time.Minute}, looks)
}
