package turn

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/activities/internal/jobtest"
	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
)

func TestATurnGivesTheAgentItsPromptAndSavesItsWork(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `cat >prompt; echo "$BATON_TASK_ID, turn $BATON_TURN"`)
	f.task.Nudges = []api.Nudge{{ID: "n", Text: api.Inline("Use tabs")}}

	r := f.attempt()

	require.Equal(t, api.StopFinished, r.Stop, r.Error)
	assert.Equal(t, "dev, turn 1\n", f.Text(r.Text))
	assert.Equal(t, []string{"n"}, r.Heard)
	assert.Regexp(t, `(?s)^go\b.*Use tabs`, f.Git("show", r.Work.Commit+":prompt"))
	assert.Equal(t, r.Work.Commit, f.Git("rev-parse", r.Work.Branch))
	assert.Empty(t, f.Git("status", "--porcelain"), "the checkout is not the agent's")
	assert.NoDirExists(t, f.Programs.ScratchOf(f.task.Key))
}

func TestAFailedAttemptKeepsItsWordsAndItsFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `echo draft >file; echo so far; echo no luck >&2; exit 3`)

	r := f.attempt()

	require.Equal(t, api.StopFailed, r.Stop)
	assert.Equal(t, api.CodeAgentFailed, r.Error.Code)
	assert.Contains(t, r.Error.Message, "no luck")
	assert.Equal(t, "so far\n", f.Text(r.Text))
	assert.Equal(t, "draft", f.Git("show", r.Work.Commit+":file"))
}

func TestAFinishedTurnThatTheWorkflowNeverHeardOfIsNotRunAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `echo work >>file; echo the result`)

	first, second := f.attempt(), f.attempt()

	assert.Equal(t, 1, f.agentRuns())
	assert.Equal(t, api.StopFinished, second.Stop)
	assert.Equal(t, []any{first.Text, first.Work}, []any{second.Text, second.Work})
}

func TestAnAttemptThatALaterOneHasPassedRunsNoAgent(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `exit 1`)
	late := policy.Begin(&f.task)
	f.attempt()

	assert.Equal(t, api.StopInterrupted, jobtest.Run(f.Worker, f.turns.Turn, late).Stop)
	assert.Equal(t, 1, f.agentRuns())
}

func TestAReadOnlyAgentsChangesAreDropped(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `echo changed >README.md`, "read_only: true")

	r := f.attempt()

	assert.Equal(t, []any{api.StopFinished, 1, f.task.Work.Commit}, []any{r.Stop, f.agentRuns(), r.Work.Commit})
}

func TestAnAgentIsStoppedWhenItsTimeIsUp(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `sleep 600`)
	f.task.Used.Millis = f.task.Role.Limits.Seconds*1000 - 1

	r := f.attempt()

	require.Equal(t, api.StopLimit, r.Stop)
	assert.Equal(t, api.CodeTimeLimit, r.Error.Code)
	assert.Greater(t, r.Used.Millis, f.task.Used.Millis)
}

func TestATurnThatMayNotStartRunsNoAgent(t *testing.T) {
	t.Parallel()
	for stop, prevent := range map[api.Stop]func(*fixture){
		api.StopHeld:       func(f *fixture) { f.engine.holds.Paused = true },
		api.StopLimit:      func(f *fixture) { f.task.Used.Cost = f.task.Share },
		api.StopHandedBack: func(f *fixture) { f.turns.Slots.TryAcquire(1) },
	} {
		f := newFixture(t, `:`)
		prevent(f)

		assert.Equal(t, stop, f.attempt().Stop)
		assert.Zero(t, f.agentRuns(), stop)
	}
}
