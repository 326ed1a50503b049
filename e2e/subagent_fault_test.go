package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestFaultAgentFinishesWhileItsHelpersRun(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.settings("orchestration: {leak_reminder_max: 3}")
	w.spawner("lead", []string{`async stuck Dig >/dev/null; await pids; echo my answer`, "mark reminders"})
	w.role("stuck", `echo half >half.txt; echo found so far; hang & printf '%s\n' $$ $! | keep pids; wait`)

	root := w.run("--role", "lead", "go").done()
	require.Equal(t, []ending{isCancelled}, endings(root.Children))
	helper := root.Children[0]
	assert.Len(t, w.lines("reminders"), 3)
	assert.Contains(t, w.marked("turn-4"), helper.ID)
	assert.Zero(t, root.Resumes)
	assert.Regexp(t, `(?s)^my answer.*found so far`, root.Text)
	require.Len(t, root.Warnings, 1)
	assert.Contains(t, root.Warnings[0], helper.ID)
	assert.Equal(t, "half", w.branchFile(helper.Branch, "half.txt"))
	assert.Equal(t, []string{"README.md"}, w.branchFiles(root.Branch))
	assert.False(t, slices.ContainsFunc(w.awaitPIDs("pids", 2), alive))
}

func TestSubagentIsCollectedAfterAReminder(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.spawner("lead", []string{"async helper a", `must subagent_wait '{"wait_all": true}'; mark go-a`, "cat a.txt"})
	w.role("helper", gatedHelper)

	root := w.run("--role", "lead", "go").done()
	assert.Equal(t, "a\n", root.Text)
	assert.Empty(t, root.Warnings)
}

func TestSubagentStopsWithAParentThatFails(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.spawner("lead", []string{"async stuck Dig; await pid; exit 1"})
	w.role("stuck", `echo found so far; mark pid $$; hang`)

	root := w.run("--role", "lead", "go").ended(api.StatusFailed, api.CodeAgentFailed)
	assert.Equal(t, []ending{isCancelled}, endings(root.Children))
	assert.Contains(t, root.Text, "found so far")
	assert.False(t, alive(w.awaitPIDs("pid", 1)[0]))
}

func TestSubagentHasTheDefaultDuration(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).outsideGit()
	w.settings("orchestration: {default_max_duration_secs: 1}")
	w.spawner("lead", []string{"inline stuck Dig", ":"}, "max_duration_secs: 600")
	w.role("stuck", "hang")

	root := w.run("--role", "lead", "go").done()
	assert.Equal(t, []ending{{api.StatusUnfinished, api.CodeTimeLimit}}, endings(root.Children))
	assert.Contains(t, w.marked("turn-2"), "unfinished (time-limit)")
}

func TestKilledParentCollectsWhatFinishedMeanwhile(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// The kill comes after it has collected one helper, while a second has ended
	// uncollected and a third, which it was told to wait for, runs.
	w.spawner("lead", []string{`
		a=$(async helper a); b=$(async helper b); await ended
		try a subagent_wait "{\"task_id\": $a}"
		mark ids "$a $b $(inline helper c)"
		await killed`, "ls *.txt"})
	w.role("helper", gatedHelper)
	w.mark("go-a")
	w.mark("go-b")

	id := w.detach("--role", "lead", "go")
	w.awaitSettled(id, 2)
	w.mark("ended")
	w.awaitMark("ids")
	w.awaitLines("runs", 3)
	w.killEngine()
	w.engine()
	started := w.awaitLines("ids", 2)
	w.mark("killed")
	w.mark("go-c")
	root := w.wait(id).done()

	assert.Equal(t, started[0], started[1], "a repeated call gets the same helper")
	require.Equal(t, []ending{isDone, isDone, isDone}, endings(root.Children))
	assert.ElementsMatch(t, []string{"a", "b", "c", "c"}, w.lines("runs"))
	assert.Equal(t, map[string]string{root.Children[0].ID: "result of a\n"}, w.collected("a"))
	assert.Contains(t, w.marked("turn-2"), "result of b")
	assert.Contains(t, w.marked("turn-2"), "result of c")
	assert.Equal(t, "a.txt\nb.txt\nc.txt\n", root.Text)
}
