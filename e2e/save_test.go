package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// keptFile returns one of the files that a task keeps beside its branch.
func (w *world) keptFile(task api.Task, path string) string {
	w.t.Helper()
	require.NotEmpty(w.t, task.Kept.Dir, "%+v", task)
	return w.read(filepath.Join(task.Kept.Dir, path))
}

func TestWhatIsOnNoBranchIsKeptWithTheTask(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.write(".gitignore", "notes/\ndist/\n")
	w.commit("Ignore")
	w.role("lead", `
		if [ $BATON_TURN = 2 ]; then cat notes/report.md .env | keep found; echo more >>notes/report.md; exit; fi
		mkdir -p notes dist node_modules/x
		echo report >notes/report.md; echo built >dist/app.js; echo dep >node_modules/x/index.js
		echo KEY=hunter2 >.env; echo KEY= >.env.example`)

	task := w.run("go").done()

	assert.Equal(t, []string{".env.example", ".gitignore", "README.md"}, w.branchFiles(task.Branch))
	assert.Regexp(t, `(?s)secrets.*"\.env".*"node_modules"`, strings.Join(task.Warnings, "\n"))
	assert.Equal(t, []string{".env", "notes/report.md"}, task.Kept.Files)
	require.NoError(t, os.RemoveAll(task.Kept.Dir))
	shown := w.baton("show", task.ID).ok().stdout
	assert.Contains(t, shown, "Kept:   "+task.Kept.Dir)
	assert.NotContains(t, shown+w.git("cat-file", "--batch-all-objects", "--batch"), "hunter2")
	assert.Equal(t, "report\nKEY=hunter2\n", w.keptFile(task, "notes/report.md")+w.keptFile(task, ".env"))

	task = w.baton("continue", "--json", task.ID, "go on").done()
	assert.Equal(t, []string{"report", "KEY=hunter2"}, w.lines("found"))
	assert.Equal(t, "report\nmore\n", w.keptFile(task, "notes/report.md"))
}

func TestCheckJudgesOnlyTheBranch(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.write(".gitignore", "*.local\n")
	w.commit("Ignore")
	w.role("lead", `
		if [ $BATON_TURN = 1 ]; then mkdir node_modules; touch node_modules/dep; echo true >lib.local; echo '. ./lib.local' >main.sh; exit; fi
		keep told; cp lib.local lib.sh; echo '. ./lib.sh' >main.sh`, "verify: test -f node_modules/dep && sh -e main.sh")

	task := w.run("go").done()

	assert.Regexp(t, `without these files.*"lib.local"`, w.marked("told"))
	assert.Equal(t, []string{".gitignore", "README.md", "lib.sh", "main.sh"}, w.branchFiles(task.Branch))
	assert.Equal(t, "true\n", w.keptFile(task, "lib.local"))
}

func TestPipeHoldsUpNeitherSaveNorCancel(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `echo work >file; echo notes >.git-notes.env; mkfifo .gitattributes; mark ready; hang`)
	id := w.detach("go")
	w.awaitMark("ready")

	w.cancel(id)

	task := w.show(id)
	assert.Equal(t, isCancelled, endingOf(task))
	assert.Equal(t, []string{"README.md", "file"}, w.branchFiles(task.Branch))
	assert.Equal(t, "notes\n", w.keptFile(task, ".git-notes.env"))
	assert.Contains(t, strings.Join(task.Warnings, "\n"), `".gitattributes"`)
}

func TestTaskIsNotDoneUnlessItsLastSaveIs(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.git("update-index", "--add", "--cacheinfo", "160000", w.git("rev-parse", "HEAD"), "service")
	w.git("commit", "--quiet", "--message", "A gitlink")
	w.role("lead", `if [ $BATON_TURN = 1 ]; then mark dir "$PWD"; create a step; else mv service/new.txt .; fi`, "team: [step]")
	w.role("step", `mark started; await written`)
	id := w.detach("go")
	w.awaitMark("started")
	// As a process does that has outlived its agent.
	stray := filepath.Join(w.awaitMark("dir"), "service", "new.txt")
	w.write(stray, "precious\n")
	w.mark("written")

	task := w.wait(id).ended(api.StatusFailed, api.CodeWorkspaceError)
	assert.Equal(t, "precious\n", w.read(stray))
	assert.Contains(t, strings.Join(task.Warnings, "\n"), "worktree is kept")

	task = w.baton("retry", "--json", id).done()
	assert.Equal(t, "precious", w.branchFile(task.Branch, "new.txt"))
	assert.NotContains(t, strings.Join(task.Warnings, "\n"), "worktree")
}

func TestRetryDropsTheWarningsOfTheEndingThatItUndid(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.write("untracked", "")
	w.role("lead", `[ -e "$MARKS/ready" ] || { mark ready; hang; }; cat >>"$MARKS/told"`)
	id := w.detach("go")
	w.awaitMark("ready")
	before := w.show(id).Warnings
	require.NotEmpty(t, before)
	w.baton("nudge", id, "hurry up").ok()
	assert.Contains(t, strings.Join(w.cancel(id).Warnings, "\n"), "hurry up")

	assert.Equal(t, before, w.baton("retry", "--json", id).done().Warnings)
	assert.Contains(t, w.marked("told"), "hurry up")
	assert.NotContains(t, w.marked("told"), "lost")
}
