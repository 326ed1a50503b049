package workflows_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
)

// nextRun returns the input with which a workflow has continued-as-new.
func nextRun[T any](t *testing.T, env *testsuite.TestWorkflowEnvironment) (in T) {
	t.Helper()
	next, ok := errors.AsType[*workflow.ContinueAsNewError](env.GetWorkflowError())
	require.True(t, ok, "%v", env.GetWorkflowError())
	require.Less(t, next.Input.Size(), 2<<20)
	require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(next.Input, &in))
	return in
}

func serve(env *testsuite.TestWorkflowEnvironment, name string, fn any) {
	env.RegisterActivityWithOptions(fn, activity.RegisterOptions{Name: name})
}

// planOfThree returns a plan that runs one step at a time, in an environment where
// each step waits an hour for its turn to end. ended has how each task did.
func planOfThree(t *testing.T) (_ *testsuite.TestWorkflowEnvironment, _ *api.State, ended map[string]api.Ending) {
	env, ended := skipping(24*time.Hour), map[string]api.Ending{}
	serve(env, api.TurnActivity, func(context.Context, api.TurnInput) (api.TurnResult, error) { return api.TurnResult{}, nil })
	serve(env, api.FinishActivity, func(_ context.Context, in api.FinishInput) (api.Outcome, error) {
		ended[in.State.ID] = in.Ending
		return api.Outcome{Status: in.Ending.Status, Code: in.Ending.Code}, nil
	})
	env.OnActivity(api.TurnActivity, mock.Anything, mock.Anything).After(time.Hour).Return(api.TurnResult{Stop: api.StopFinished}, nil)
	role := api.Role{Name: "dev", Grant: api.Grant{Budget: api.Dollar}, Limits: api.Limits{Depth: 2, Concurrent: 1}}
	plan := api.Plan{Roles: []api.Role{role}, Steps: lo.Times(3, func(i int) api.Step { return api.Step{ID: fmt.Sprint(i), Role: "dev"} })}
	role.Plan = true
	s, err := policy.Root(api.Prepared{Spec: api.Spec{ID: "plan", Key: "plan", Root: "plan", Role: role}, Plan: &plan})
	require.Nil(t, err)
	return env, &s, ended
}

// flood sends n things, five hundred a minute.
func flood(env *testsuite.TestWorkflowEnvironment, n int, send func(i int)) {
	for minute, batch := range lo.Chunk(lo.Range(n), 500) {
		env.RegisterDelayedCallback(func() { lo.ForEach(batch, func(i, _ int) { send(i) }) }, time.Duration(minute+1)*time.Minute)
	}
}

// growTo has the history reach a length after a minute.
func growTo(env *testsuite.TestWorkflowEnvironment, events int) {
	env.RegisterDelayedCallback(func() {
		env.SetCurrentHistoryLength(events)
		env.SetContinueAsNewSuggested(true)
		env.SignalWorkflow("unheard-of", nil)
	}, time.Minute)
}

func TestACrowdedTaskLetsItsChildrenEndAndStartsTheRestInANewRun(t *testing.T) {
	t.Parallel()
	env, s, ended := planOfThree(t)
	growTo(env, 25_000)

	env.ExecuteWorkflow(api.TaskWorkflow, api.TaskInput{State: s})

	next := nextRun[api.TaskInput](t, env)
	assert.Equal(t, []string{"plan.1-dev"}, lo.Keys(ended))
	assert.Equal(t, api.StatusDone, next.State.Children[0].Outcome.Status)

	env, _, ended = planOfThree(t)
	env.ExecuteWorkflow(api.TaskWorkflow, next)
	require.NoError(t, env.GetWorkflowError())
	assert.ElementsMatch(t, []string{"plan", "plan.2-dev", "plan.3-dev"}, lo.Keys(ended))
}

func TestAFullTaskWithARunningChildEndsUnfinished(t *testing.T) {
	t.Parallel()
	env, s, ended := planOfThree(t)
	growTo(env, 40_000)

	env.ExecuteWorkflow(api.TaskWorkflow, api.TaskInput{State: s})

	require.Error(t, env.GetWorkflowError())
	assert.Equal(t, api.StatusUnfinished, ended["plan"].Status)
	assert.Equal(t, api.CodeHistoryLimit, ended["plan"].Code)
	assert.Contains(t, ended["plan"].Reason, "baton retry plan")
	assert.Equal(t, api.StatusCancelled, ended["plan.1-dev"].Status)
}

func TestATurnThatFillsItsRunWithSpendingGoesOnInANewOne(t *testing.T) {
	t.Parallel()
	env, s, ended := planOfThree(t)
	child := policy.Child(s, 0, noon)
	child.Parent = ""
	flood(env, 8000, func(i int) { env.SignalWorkflow(api.SpentSignal, api.Usage{Calls: int64(i + 1)}) })

	env.ExecuteWorkflow(api.TaskWorkflow, api.TaskInput{State: &child})

	next := nextRun[api.TaskInput](t, env).State
	assert.Empty(t, ended)
	assert.EqualValues(t, 8000, next.Used.Calls)
	assert.False(t, next.Turn.Finished || next.Turn.Live)
}

func TestAYearsOutageAtATasksEndCostsFewTries(t *testing.T) {
	t.Parallel()
	env := skipping(400 * 24 * time.Hour)
	var tries int
	serve(env, api.FinishActivity, func(context.Context, api.FinishInput) (api.Outcome, error) {
		if tries++; env.Now().Sub(noon) < 300*24*time.Hour && tries < 1000 {
			return api.Outcome{}, errors.New("the disk is full")
		}
		return api.Outcome{Status: api.StatusDone}, nil
	})

	env.ExecuteWorkflow(api.TaskWorkflow, api.TaskInput{State: &api.State{Turn: api.Turn{Finished: true}}})

	require.NoError(t, env.GetWorkflowError())
	assert.Less(t, tries, 500)
}

func TestControlWakesThousandsOverSeveralRuns(t *testing.T) {
	t.Parallel()
	in := api.Control{Waiters: lo.Times(5000, func(i int) api.Waiter { return api.Waiter{Task: fmt.Sprint(i), Priority: i / 4500} })}
	env := skipping(time.Hour)
	env.OnSignalExternalWorkflow(mock.Anything, mock.Anything, "", api.WakeSignal, mock.Anything).Return(nil)

	env.ExecuteWorkflow(api.ControlWorkflow, in)

	assert.Equal(t, in.Waiters[3500:4500], nextRun[api.Control](t, env).Waiters, "the urgent go first, and nobody is forgotten")
}

func TestControlWithMoreWaitersThanAPayloadHoldsKeepsItsPause(t *testing.T) {
	t.Parallel()
	env := skipping(time.Hour)
	env.SetContinueAsNewSuggested(true)
	waiters := lo.Times(10_000, func(i int) api.Waiter { return api.Waiter{Task: fmt.Sprint(strings.Repeat("x", 250), i)} })

	env.ExecuteWorkflow(api.ControlWorkflow, api.Control{Holds: api.Holds{Paused: true}, Waiters: waiters})

	next := nextRun[api.Control](t, env)
	assert.True(t, next.Paused)
	assert.Greater(t, len(next.Waiters), 6000)
}

func TestACrowdedBoardDoesNotWaitForALaunch(t *testing.T) {
	t.Parallel()
	env := skipping(time.Hour)
	serve(env, api.LaunchActivity, func(context.Context, api.Launch) (bool, error) { return true, nil })
	serve(env, api.SurveyActivity, func(context.Context, api.Survey) (api.Surveyed, error) { return api.Surveyed{}, nil })
	env.OnActivity(api.LaunchActivity, mock.Anything, mock.Anything).After(2*time.Hour).Return(true, nil)
	flood(env, 1500, func(i int) {
		env.UpdateWorkflowNoRejection(api.ChangeUpdate, fmt.Sprint(i), t, api.Change{Request: fmt.Sprint(i), Kind: api.ChangeComment, Issue: 1})
	})

	env.ExecuteWorkflow(api.BoardWorkflow, staffedBoard(api.Card{ID: 1, Status: api.IssueOpen, Role: "dev"}))

	next := nextRun[api.Board](t, env)
	require.Len(t, next.AutoTasks, 1)
	assert.True(t, next.AutoTasks[0].Unlaunched)
	assert.Zero(t, next.Cards[0].Failures)
}

func TestALockTakesItsNewsForAStoppedBoardIntoANewRun(t *testing.T) {
	t.Parallel()
	env := skipping(24 * time.Hour)
	env.OnSignalExternalWorkflow(mock.Anything, mock.Anything, "", api.HeldSignal, mock.Anything).Return(errors.New("the board has ended"))
	env.RegisterDelayedCallback(func() { env.SetContinueAsNewSuggested(true) }, 2*time.Hour)
	env.ExecuteWorkflow(api.LockWorkflow, api.Lock{Project: "/project", Holding: api.Holding{Issue: 1, Token: 1, Holder: api.Holder{Member: "desk"}}})
	next := nextRun[api.Lock](t, env)

	env = skipping(24 * time.Hour)
	env.OnSignalExternalWorkflow(mock.Anything, mock.Anything, "", api.HeldSignal, mock.MatchedBy(func(h api.Holding) bool { return h.Token == 2 })).Return(nil).Once()
	env.ExecuteWorkflow(api.LockWorkflow, next)
	assert.True(t, temporal.IsCanceledError(env.GetWorkflowError()))
	env.AssertExpectations(t)
}
