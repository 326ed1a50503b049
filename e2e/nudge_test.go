package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/steer"
)

// nudgeable records each turn's message. It ends its first turn at the mark "go".
const nudgeable = `message=$(cat); mark heard "$message"
if [ "$BATON_TURN" = 1 ]; then echo draft >draft; mark pids $$; await go; fi
printf %s "$message"`

func (w *world) nudge(args ...string) result {
	w.t.Helper()
	return w.baton(append([]string{"nudge", "--json"}, args...)...)
}

func nudgeStatus(r result) string { return decode[api.Nudged](r.ok()).Status }

func TestNudgeIsACommandsNextTurn(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("worker", nudgeable)
	id := w.detach("--role", "worker", "Start.")
	w.awaitMark("pids")

	assert.Equal(t, api.NudgeQueued, nudgeStatus(w.nudge(id, "First.")))
	assert.Equal(t, "queued\n", w.startWithInput("Second.", "nudge", id, "-").wait().ok().stdout)
	w.nudge(id, " ").refused(2, api.CodeBadArgument)
	w.nudge(id, "two", "words").refused(2, api.CodeBadArgument)
	w.nudge(id, strings.Repeat("x", api.MaxMessageBytes+1)).refused(2, api.CodeTooLarge)
	w.nudge("nobody", "Hello").refused(1, api.CodeUnknownTask)
	w.mark("go")

	task := w.wait(id).done()
	assert.Equal(t, "Start.\nFirst.\n\nSecond.\n", w.marked("heard"))
	assert.Contains(t, w.baton("logs", id).ok().stdout, "has had the nudge: Second.")
	assert.Zero(t, task.Resumes)
	assert.Empty(t, task.Warnings)
	assert.Contains(t, w.nudge(id, "Late").refused(1, api.CodeTaskEnded), "has ended")
}

func TestNudgeInterrupts(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("worker", nudgeable)
	id := w.detach("--role", "worker", "Start.")
	pid := w.awaitPIDs("pids", 1)[0]

	w.nudge(id, "--interrupt", "Wrap up.").ok()

	task := w.wait(id).done()
	assert.Equal(t, "Wrap up.", task.Text)
	assert.Equal(t, []string{"Start.", "Wrap up."}, w.lines("heard"))
	assert.Equal(t, "draft", w.branchFile(task.Branch, "draft"))
	assert.False(t, alive(pid))
}

func TestNudgeThatIsRepeatedIsDeliveredOnce(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("worker", `mark heard "$(cat)"; await go`)
	id, c := w.detach("--role", "worker", "Start."), w.temporal()
	w.awaitMark("heard")

	for range 2 {
		nudged, err := steer.Nudge(t.Context(), c, id, api.Nudge{ID: "same", Text: api.Inline("Wrap up."), Interrupt: true}, patience)
		require.NoError(t, err)
		assert.Equal(t, api.Nudged{TaskID: id, Status: api.NudgeDelivered}, nudged)
	}
	w.mark("go")

	w.wait(id).done()
	assert.Equal(t, []string{"Start.", "Wrap up."}, w.lines("heard"))
}

func TestNudgeThatIsNeverDeliveredIsAWarning(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("worker", `mark started; await go; exit 1`)
	id := w.detach("--role", "worker", "Start.")
	w.awaitMark("started")
	assert.Equal(t, api.NudgeQueued, nudgeStatus(w.nudge(id, "Mind the tests.")))
	w.mark("go")

	task := w.wait(id).ended(api.StatusFailed, api.CodeAgentFailed)
	assert.Equal(t, []string{"the task ended before this nudge was delivered: Mind the tests."}, task.Warnings)
}

// Each round nudges an agent a little after it exits: later if the last round was
// in time, and sooner if not, so the rounds gather at the moment that the task ends.
// The command line takes too long to start for that.
func TestNudgeAtExitIsDeliveredOnceOrRefused(t *testing.T) {
	t.Parallel()
	const rounds, each = 16, 3
	w := sharedWorld(t)
	w.role("worker", `mark "heard-$BATON_TASK_ID" "$(cat)"
until [ -e "$MARKS/go-$BATON_TASK_ID" ] || [ ! -d "$MARKS" ]; do sleep 0.01; done`)
	c := w.temporal()
	var delay time.Duration
	accepted, refused := 0, 0
	for round := 0; round < rounds || accepted == 0 || refused == 0; round++ {
		require.Less(t, round, 4*rounds, "%d accepted and %d refused is no race", accepted, refused)
		id := w.detach("--role", "worker", "Start.")
		w.awaitMark("heard-" + id)
		w.mark("go-" + id)
		var errs [each]error
		var senders sync.WaitGroup
		for i := range errs {
			senders.Go(func() {
				time.Sleep(delay + time.Duration(i)*delay/10)
				text := fmt.Sprintf("<%d>", i)
				_, errs[i] = steer.Nudge(t.Context(), c, id, api.Nudge{ID: text, Text: api.Inline(text)}, time.Second)
			})
		}
		senders.Wait()

		require.Empty(t, w.wait(id).done().Warnings)
		for i, err := range errs {
			heard := strings.Count(w.marked("heard-"+id), fmt.Sprintf("<%d>", i))
			if err == nil {
				accepted++
				require.Equal(t, 1, heard)
			} else {
				refused++
				require.Equal(t, api.CodeTaskEnded, api.AsError(err).Code, "%v", err)
				require.Zero(t, heard)
			}
		}
		delay = lo.Ternary(errs[0] == nil, delay*4/3+20*time.Millisecond, delay*3/4)
	}
	t.Logf("%d nudges came in time, and %d too late", accepted, refused)
}

func TestNudgeOutlivesACrash(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.role("worker", nudgeable)
	id := w.detach("--role", "worker", "Start.")
	pid := w.awaitPIDs("pids", 1)[0]
	assert.Equal(t, api.NudgeQueued, nudgeStatus(w.nudge(id, "Mind the tests.")))

	w.killEngine()
	w.awaitGone(pid)
	w.mark("go")

	assert.Empty(t, w.wait(id).done().Warnings)
	assert.Equal(t, 1, strings.Count(w.marked("heard"), "Mind the tests."), w.marked("heard"))
}
