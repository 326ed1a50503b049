package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/activities/control"
	"github.com/baton/baton/api"
)

func (w *world) awaitPending(id, on string) {
	w.t.Helper()
	w.awaitTask(id, "a wait on "+on, func(t api.Task) bool { return t.Status == api.StatusPending && strings.Contains(t.WaitingOn, on) })
}

func (w *world) holds() api.Holds {
	w.t.Helper()
	return decode[api.Holds](w.baton("status", "--json").ok())
}

func TestScarceSlotsGoByPriorityThenAge(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.machineSettings("worker: {max_agents: 1}")
	w.role("blocker", "mark blocking; await release")
	const record = `mark order "$(cat)"`
	w.role("low", record, "priority: low")
	w.role("normal", record)
	w.role("high", record, "priority: 11")

	ids := []string{w.detach("--role", "blocker", "go")}
	w.awaitMark("blocking")
	for _, name := range []string{"low 1", "normal 1", "high 1", "normal 2", "high 2"} {
		id := w.detach("--role", strings.Fields(name)[0], name)
		w.awaitPending(id, "slot")
		ids = append(ids, id)
	}
	w.mark("release")
	for _, id := range ids {
		w.wait(id).done()
	}
	assert.Equal(t, []string{"high 1", "high 2", "normal 1", "normal 2", "low 1"}, w.lines("order"))

	// On an idle engine too, where the first to come gets the slot.
	w.taskFile("{prompt: c, role: low}", "{prompt: b1, role: normal}", "{prompt: a, role: low, priority: urgent}", "{prompt: b2, role: normal}")
	w.run("--file", "tasks.yaml").ok()
	assert.Equal(t, []string{"a", "b1", "b2", "c"}, w.lines("order")[5:])
}

func TestPauseStartsNoTurnAndSurvivesARestart(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.machineSettings("worker: {max_agents: 1}")
	w.role("lead", "mark turns lead; await release; create A worker >/dev/null", "team: [worker]")
	w.role("worker", "mark turns worker")
	running := w.detach("go")
	w.awaitMark("turns")

	assert.True(t, decode[api.Holds](w.baton("pause", "--json").ok()).Paused)
	w.mark("release")
	// With one slot, each can learn of the pause only if none before it keeps the slot.
	held := []string{running + ".1-worker", w.detach("--role", "worker", "a"), w.detach("--role", "worker", "b")}
	w.awaitTask(running, "its turn to end", func(t api.Task) bool { return t.Status == api.StatusWaiting })
	for _, id := range held {
		w.awaitPending(id, "unpause")
	}
	assert.Equal(t, isCancelled, endingOf(w.cancel(held[2])))

	w.killEngine()
	late := w.detach("--role", "worker", "c")
	w.awaitPending(late, "unpause")
	assert.True(t, w.holds().Paused)
	assert.Contains(t, w.baton("status").ok().stdout, "baton unpause")
	assert.Equal(t, []string{"lead"}, w.lines("turns"))

	w.baton("unpause").ok()
	for _, id := range []string{running, held[1], late} {
		w.wait(id).done()
	}
	assert.Len(t, w.lines("turns"), 4)
	assert.Equal(t, api.Holds{Parked: []api.Park{}}, w.holds())

	park := api.Park{Backend: api.BackendCommand, Until: time.Now().Add(time.Hour).UTC().Truncate(time.Second)}
	require.NoError(t, control.Park(t.Context(), w.temporal(), park))
	assert.Equal(t, api.Holds{Parked: []api.Park{park}}, w.holds())
	assert.Contains(t, w.baton("status").ok().stdout, "command, until")
	parked := w.detach("--role", "worker", "d")
	w.awaitPending(parked, "usage limit")
	w.baton("unpause").ok()
	w.wait(parked).done()
}
