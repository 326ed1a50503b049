package e2e

import (
	"os"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted/forges"
	"github.com/baton/baton/internal/control"
)

// steeredScenarios are the paths that a person, or a check, puts a task on.
var steeredScenarios = map[string]func(w *world) []string{
	"goal": func(w *world) []string {
		w.settings("verify: test -e docs.txt\nhooks: {before_task: echo Mind the gap., after_task: 'true'}")
		w.judges("index.txt")
		w.role("lead", `if [ "$BATON_RESUMES" = 0 ]; then must job_start '{"command": "echo 3 lack docs"}'; must subagent_wait '{"wait_all": true}'; exit; fi
			must hand_over '{"role": "writer", "note": "Write them."}'`, "can_spawn: true", "hands_over_to: [writer]")
		w.role("writer", `[ ! -e docs.txt ] || echo i >index.txt; echo d >docs.txt; must complete_goal '{"evidence": "Written."}'`)
		root := w.run("--goal", "Docs, with an index.").done()
		require.Equal(w.t, []string{"writer", "script", "goal-judge", "goal-judge"}, lo.Map(flatten(root), func(t api.Task, _ int) string { return t.Role }))
		return ids(root)[:3]
	},
	"retry": func(w *world) []string {
		w.chainOfThree("exit 1")
		id := w.run("Fail once").ended(api.StatusFailed, api.CodeChildFailed).ID
		w.mark("mended")
		return []string{id, w.retry(id).done().Children[1].ID}
	},
	"continue": func(w *world) []string {
		w.role("maker", fileMaker)
		return ids(w.followUp(w.run("--role", "maker", "one").done().ID, "two").done())
	},
	"fork": func(w *world) []string {
		w.role("maker", fileMaker)
		id := w.detach("--role", "maker", "slow")
		w.awaitMark("slow")
		return ids(w.fork(id, "instead", "--cancel").done())
	},
	"notify": func(w *world) []string {
		w.settings(`notify: "exit 3"`)
		w.role("asker", asker)
		id := w.detach("--role", "asker", "Pick one.")
		w.awaitTask(id, "the warning", func(task api.Task) bool { return len(task.Warnings) > 0 })
		w.answer(id, "SQLite").ok()
		return ids(w.wait(id).done())
	},
	"approval": func(w *world) []string {
		w.settings(`notify: "true"`)
		id := w.detach("--file", w.gatedPlan())
		w.awaitNeeds(id, 1)
		w.answer(id, "--reject", "Not today").ok()
		w.wait(id).ended(api.StatusFailed, api.CodeChildFailed)
		w.retry(id, "--detach").ok()
		w.awaitNeeds(id, 1)
		w.answer(id, "--approve").ok()
		return ids(w.wait(id).done())[:1]
	},
	"nudge": func(w *world) []string {
		w.role("worker", nudgeable)
		id := w.detach("--role", "worker", "Start.")
		w.awaitMark("pids")
		w.nudge(id, "First.").ok()
		w.nudge(id, "--interrupt", "Wrap up.").ok()
		return ids(w.wait(id).done())
	},
	"verify": func(w *world) []string {
		w.role("lead", `echo "$BATON_TURN" >count`, "verify: grep -q 4 count")
		return ids(w.run("Never pass").ended(api.StatusFailed, api.CodeVerifyFailed))
	},
	"schema": func(w *world) []string {
		w.role("lead", `echo Prose`, verdictSchema)
		return ids(w.run("Never fit").ended(api.StatusFailed, api.CodeSchemaInvalid))
	},
	"blocked": func(w *world) []string {
		w.role("lead", sayBlocked)
		return ids(w.run("Give up").ended(api.StatusBlocked, ""))
	},
	"reminder": func(w *world) []string {
		w.spawner("lead", []string{"async helper a", ":", ":", ":"})
		w.role("helper", "hang")
		return ids(w.run("--role", "lead", "Forget a helper").done())[:1]
	},
	"refused": func(w *world) []string {
		w.role("lead", ":")
		unknownRole, misspelt := w.uniqueID()+"-role", w.uniqueID()+"-key"
		for id, key := range map[string]string{unknownRole: "role", misspelt: "budgett"} {
			run := w.startWorkflow(id, api.TaskWorkflow, map[string]string{"project": w.project, "prompt": "Go", key: "nobody"})
			require.Error(w.t, run.Get(w.t.Context(), nil))
		}
		return []string{unknownRole, misspelt}
	},
}

const sayBlocked = `must return_result '{"status": "blocked", "reason": "The key is missing"}'`

func TestHistoriesOfHoldsReplay(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.role("lead", ":")
	w.role("urgent", ":", "priority: urgent")
	held := func(role string) string { return w.hold(role, "Wait") }

	w.baton("pause").ok()
	long, cancelled, urgent := held("lead"), held("lead"), held("urgent")
	w.cancel(cancelled)
	w.outgrow(long, api.WakeSignal)
	w.outgrow(api.ControlID, api.ParkSignal)
	w.baton("unpause").ok()
	w.wait(long).done()
	w.wait(urgent).done()

	park := func(d time.Duration) {
		require.NoError(t, control.Park(t.Context(), w.temporal(), api.Park{Backend: api.BackendCommand, Until: time.Now().Add(d)}))
	}
	park(time.Hour)
	lifted := held("lead")
	w.baton("unpause").ok()
	w.wait(lifted).done()
	park(3 * time.Second)
	w.run("Wait for the reset").done()

	w.replay("control-listed", api.ControlID)
	w.replay("held-listed", long, cancelled, lifted)
}

func TestHistoriesOfInterruptionsReplay(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.role("lead", `must report_usage '{"usd": 0.1}'; mark attempts; await finish`)
	id := w.detach("Go on")
	w.awaitLines("attempts", 1)
	w.baton("down").ok()
	w.engine()
	w.awaitLines("attempts", 2)
	w.killEngine()
	w.engine()
	w.awaitLines("attempts", 3)

	// A hand-back ends a run that has grown long.
	c := w.temporal()
	for range 9 {
		require.NoError(t, c.SignalWorkflow(t.Context(), id, "", "unheard-of", padding))
	}
	w.show(id) // It has heard them all.
	w.baton("down").ok()
	w.mark("finish")
	w.wait(id).done()
	require.Len(t, w.histories(w.temporal(), id), 2)
	w.replay("interrupted", id)
}

func TestHistoriesOfPullRequestsReplay(t *testing.T) {
	t.Parallel()
	h := newHosted(t, forges.NewGitHub(t), "")
	require.NoError(t, os.RemoveAll(h.project)) // The clone takes its place.
	h = h.clone(t, "project", forges.Account)
	h.role("lead", `echo work >work.txt; must create_pr '{"title": "Fix"}'`, "permissions: [create_pr]")
	h.replay("pull", h.run("Open one").done().ID)
}
