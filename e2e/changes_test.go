package e2e

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/api"
)

func (w *world) changed(args ...string) []string {
	w.t.Helper()
	diff := decode[api.Diff](w.baton(append([]string{"diff", "--json"}, args...)...).ok())
	return lo.Map(diff.Files, func(f api.FileDiff, _ int) string { return f.Path })
}

func TestDiffAndMergeFollowATask(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `if [ "$BATON_TURN" = 1 ]; then echo lead >lead; create a coder; else echo more >more; exit 1; fi`, "team: [coder]")
	w.role("coder", `printf '\033[2J\n' >code; mark written; await go`)
	id := w.detach("--role", "lead", "go")
	w.awaitMark("written")
	w.write("moved", "on\n")
	w.commit("Move the base")

	assert.Equal(t, []string{"code"}, w.changed(w.show(id).Children[0].ID))
	assert.Contains(t, w.baton("merge", "--json", id).refused(1, api.CodeNotAllowed), "has not ended")
	w.mark("go")
	assert.Contains(t, w.baton("wait", id).ok().stderr, "baton merge "+id)
	assert.Contains(t, w.baton("diff", id).ok().stdout, "\n+\x1b[2J\n")
	assert.Contains(t, w.baton("diff", "--stat", id).ok().stdout, "2 files changed, +2 -0")

	w.write("code", "mine\n")
	assert.Contains(t, w.baton("merge", "--json", id).refused(1, api.CodeLocalChanges), `"code"`)
	w.git("clean", "--force")
	assert.Equal(t, api.MergeSquash, decode[api.Merged](w.baton("merge", "--json", "--squash", id).ok()).Result)
	assert.Equal(t, "lead\n", w.read("lead"))

	w.baton("continue", id, "more").exits(1)
	assert.Equal(t, []string{"code", "lead", "more"}, w.changed(id))
	assert.Contains(t, w.baton("merge", "--json", id).refused(1, api.CodeNotAllowed), "--partial")
	assert.Contains(t, w.baton("merge", "--partial", id).ok().stdout, "1 file changed")
}

func TestSetupMakesEveryWorktreeBuildable(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	const built = "test -f .env && test -f built"
	w.write(".env", "secret\n")
	w.settings(`workspace: {copy: [.env], setup: "cp .env built; echo ran >>` + w.marks + `/setups"}`)
	w.role("coder", built+"; echo work >work; git add -f .env", "verify: "+built)
	w.role("reader", built+"; touch dropping", "read_only: true", "verify: "+built)
	w.write(".baton/plan.yaml", "steps: [{id: a, role: coder, prompt: go}, {id: b, role: reader, prompt: go, depends_on: [a]}]\n")

	root := w.run("--file", w.path(".baton/plan.yaml"), "--verify", built).done()
	assert.Len(t, w.lines("setups"), 3)
	assert.Equal(t, []string{"README.md", "work"}, w.branchFiles(root.Branch))
	for _, task := range flatten(root) {
		assert.Contains(t, w.baton("logs", task.ID).ok().stdout, "Running workspace.setup")
	}
}

func TestSetupThatFailsOrIsStoppedLeavesNothing(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("coder", "mark ran")
	w.role("hasty", "mark ran", "max_duration_secs: 1")
	w.settings(`workspace: {setup: "touch half; echo no such package; exit 3"}`)
	failed := w.run("--role", "coder", "go").ended(api.StatusFailed, api.CodeSetupFailed)
	assert.Contains(t, failed.Text, "no such package")

	w.settings(`workspace: {setup: "touch half; echo $$ >` + w.marks + `/pid; sleep 600"}`)
	id := w.detach("--role", "coder", "go")
	pid := w.awaitPIDs("pid", 1)[0]
	cancelled := w.cancel(id)
	assert.Equal(t, isCancelled, endingOf(cancelled))
	assert.False(t, alive(pid))

	late := w.run("--role", "hasty", "go").ended(api.StatusFailed, api.CodeSetupFailed)
	for _, task := range []api.Task{failed, cancelled, late} {
		assert.Equal(t, []string{"README.md"}, w.branchFiles(task.Branch))
	}
	assert.Empty(t, w.lines("ran"))
}
