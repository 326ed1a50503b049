package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// losesItsWorktree is an agent whose worktree is deleted in its first run.
const losesItsWorktree = `
	mark runs; echo work >work.txt
	if [ -e "$MARKS/deleted" ]; then keep told; echo second; exit; fi
	mark deleted; here=$PWD; cd /; rm -rf "$here"; mkdir "$here"; echo late >"$here/late.txt"
	must return_result '{"text": "first"}'`

func TestTurnWhoseFilesWereLostRunsAgain(t *testing.T) {
	t.Parallel()
	ranAgain := func(w *world, task api.Task) {
		w.t.Helper()
		assert.Len(w.t, w.lines("runs"), 2)
		assert.Equal(w.t, "go", w.marked("told"), "a program gets the same input again")
		assert.Contains(w.t, task.Text, "second")
		assert.NotContains(w.t, task.Text, "first")
		assert.Subset(w.t, w.branchFiles(task.Branch), []string{"README.md", "work.txt"})
	}
	t.Run("on a retry", func(t *testing.T) {
		t.Parallel()
		w := sharedWorld(t)
		w.role("lead", losesItsWorktree)
		failed := w.run("go").ended(api.StatusFailed, api.CodeWorkspaceError)
		assert.Contains(t, failed.Text, "deleted during the turn")
		ranAgain(w, w.baton("retry", "--json", failed.ID).done())
	})
	t.Run("in a step's second attempt", func(t *testing.T) {
		t.Parallel()
		w := sharedWorld(t)
		w.role("step", losesItsWorktree)
		w.write(".baton/plan.yaml", "steps:\n  - {id: one, role: step, prompt: go, retry: {max_attempts: 2}}\n")
		ranAgain(w, w.run("--file", ".baton/plan.yaml").done())
	})
	t.Run("after a crash before the save", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t)
		w.write(".git/info/attributes", "work.txt filter=slow\n")
		w.git("config", "filter.slow.clean", `MARKS='`+w.marks+`'; test -e "$MARKS/deleted" && exec cat; echo "$PWD" >"$MARKS/saving"
			until test -e "$MARKS/deleted" || ! test -d "$MARKS"; do sleep 0.1; done`)
		w.role("lead", `mark runs; echo work >work.txt
			if [ -e "$MARKS/deleted" ]; then keep told; echo second; else must return_result '{"text": "first"}'; fi`)
		id := w.detach("go")
		dir := w.awaitMark("saving")
		w.killEngine()
		require.NoError(t, os.RemoveAll(dir))
		w.mark("deleted")
		ranAgain(w, w.wait(id).done())
	})
}

func TestChildWhoseCommitIsGoneRunsAgain(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `a=$(create a quick); b=$(create b slow); create c joiner "\"depends_on\": [$a, $b]"`, "team: [quick, slow, joiner]")
	w.role("quick", `mark quick; cat >>"$MARKS/told"; echo a >a.txt`)
	w.role("slow", `mark slow; await pruned; echo b >b.txt`)
	w.role("joiner", `cat a.txt b.txt >c.txt`)
	id := w.detach("go")
	first := w.awaitTask(id, "a child to be done", func(task api.Task) bool {
		return len(task.Children) == 3 && task.Children[0].Status == api.StatusDone
	}).Children[0]
	w.awaitMark("slow")
	w.git("branch", "-D", first.Branch)
	w.git("prune", "--expire=now")
	w.mark("pruned")

	failed := w.wait(id).ended(api.StatusFailed, api.CodeWorkspaceError)
	assert.Contains(t, failed.Text, first.Branch)
	assert.Equal(t, []string{"README.md", "b.txt"}, w.branchFiles(failed.Branch))

	task := w.baton("retry", "--json", id).done()
	assert.Equal(t, "a\nb", w.branchFile(task.Branch, "c.txt"))
	assert.Len(t, w.lines("quick"), 2)
	assert.Len(t, w.lines("slow"), 1)
	assert.NotContains(t, w.marked("told"), "were lost")
	for _, one := range flatten(task) {
		assert.Equal(t, isDone, endingOf(one))
		assert.Empty(t, one.Warnings)
	}
}
