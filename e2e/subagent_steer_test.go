package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestSubagentNudgeIsTheHelpersNextTurn(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.spawner("lead", []string{`
		id=$(async helper Dig); echo "$id" | keep id
		try nudged subagent_nudge "{\"task_id\": $id, \"message\": \"Wrap up\"}"
		must subagent_wait '{"wait_all": true}'; mark go`,
		`try late subagent_nudge "{\"task_id\": $(cat "$MARKS/id"), \"message\": \"More\"}"`})
	w.role("helper", `await go; tee -a "$MARKS/heard"`)

	root := w.run("--role", "lead", "go").done()
	assert.Regexp(t, `"(queued|delivered)"`, w.marked("nudged"))
	assert.Regexp(t, `^Dig\s*Wrap up\s*$`, w.marked("heard"))
	assert.Contains(t, root.Children[0].Text, "Wrap up")
	assert.Equal(t, api.CodeTaskEnded, w.refusal("late").Code)
}

func TestSubagentCancelReturnsWhatItHadMade(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.spawner("lead", []string{`
		id=$(async stuck Dig); await pid
		try cancelled subagent_cancel "{\"task_id\": $id, \"reason\": \"Wrong file\"}"
		try again subagent_cancel "{\"task_id\": $id, \"reason\": \"Wrong file\"}"
		must subagent_cancel "{\"task_id\": $(async stuck Again), \"reason\": \"At once\"}"
		echo went on`})
	w.role("stuck", `echo half >half.txt; echo found so far; mark pid $$; hang`, "cancelable: true")

	root := w.run("--role", "lead", "go").done()
	require.Equal(t, []ending{isCancelled, isCancelled}, endings(root.Children))
	reply := markedJSON[helperReply](w, "cancelled")
	assert.Equal(t, api.StatusCancelled, reply.Status)
	assert.Equal(t, "found so far\n", reply.Text)
	assert.Equal(t, "half", w.branchFile(reply.Branch, "half.txt"))
	assert.Equal(t, w.marked("cancelled"), w.marked("again"))
	assert.Equal(t, "went on\n", root.Text)
	assert.Empty(t, w.marked("turn-2"), "a cancelled helper is collected")
	assert.Equal(t, []string{"README.md"}, w.branchFiles(root.Branch))
	assert.False(t, alive(w.awaitPIDs("pid", 1)[0]))
}

func TestSubagentCancelOfOneThatIsDoneTellsOfAConflict(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.spawner("lead", []string{`
		id=$(async helper Edit); echo mine >README.md; await ended
		try result subagent_cancel "{\"task_id\": $id, \"reason\": \"Too late\"}"`,
		`grep -q '^<<<<<<<' README.md; echo both >README.md`})
	w.role("helper", `echo theirs >README.md`, "cancelable: true")

	id := w.detach("--role", "lead", "go")
	w.awaitSettled(id, 1)
	w.mark("ended")
	root := w.wait(id).done()
	assert.Equal(t, api.StatusDone, markedJSON[helperReply](w, "result").Status)
	assert.Contains(t, markedJSON[waitReply](w, "result").Message, "conflicts")
	assert.Equal(t, "both", w.branchFile(root.Branch, "README.md"))
}

func TestSubagentForkReplacesTheOriginal(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.spawner("lead", []string{`
		id=$(async digger Dig); await pid
		try capped subagent_fork "{\"task_id\": $id, \"prompt\": \"Finish\"}"
		must subagent_fork "{\"task_id\": $id, \"prompt\": \"Finish\", \"cancel\": true}"
		must subagent_wait '{"wait_all": true}'; mark go`, "cat notes.txt"}, "max_concurrent_subagents: 1")
	w.role("digger", `if grep -q Finish; then await go; echo rest >>notes.txt; else echo half >notes.txt; mark pid $$; hang; fi`,
		"cancelable: true", "forkable: true")

	root := w.run("--role", "lead", "go").done()
	assert.Equal(t, api.CodeConcurrencyCap, w.refusal("capped").Code)
	assert.Equal(t, []ending{isCancelled, isDone}, endings(root.Children))
	assert.Equal(t, "half\nrest\n", root.Text)
	assert.Empty(t, root.Warnings)
	assert.False(t, alive(w.awaitPIDs("pid", 1)[0]))
}
