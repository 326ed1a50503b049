package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/api"
)

// verifyKey is a role's verify, for a script that has $MARKS.
func (w *world) verifyKey(script string) string {
	return fmt.Sprintf("verify: %q", fmt.Sprintf("MARKS='%s'; %s", w.marks, script))
}

func TestVerifyGivesTheAgentTwoMoreTurns(t *testing.T) {
	t.Parallel()
	for needed, want := range map[int]ending{1: isDone, 3: isDone, 4: {api.StatusFailed, api.CodeVerifyFailed}} {
		t.Run(fmt.Sprint("passing after turn ", needed), func(t *testing.T) {
			t.Parallel()
			w := sharedWorld(t)
			w.role("coder", `keep "told-$BATON_TURN"; mark turns; echo "$BATON_TURN" >count; echo "said in turn $BATON_TURN"`,
				w.verifyKey(fmt.Sprintf(`touch dropping; echo spoiled >README.md; n=$(cat count); echo "out $n"; echo "err $n" >&2; [ $n -ge %d ]`, needed)))

			root := w.run("--role", "coder", "go").ended(want.Status, want.Code)
			turns := min(needed, 3)
			assert.Len(t, w.lines("turns"), turns)
			for turn := 2; turn <= turns; turn++ {
				assert.Contains(t, w.marked(fmt.Sprint("told-", turn)), fmt.Sprint("out ", turn-1))
				assert.Contains(t, w.marked(fmt.Sprint("told-", turn)), fmt.Sprint("err ", turn-1))
			}
			if want == isDone {
				assert.Equal(t, "said in turn 1\n", root.Text)
			} else {
				assert.Regexp(t, `(?s)^said in turn 1.*verify-failed.*out 3`, root.Text)
			}
			logs := w.baton("logs", root.ID).ok().stdout
			assert.Equal(t, turns, strings.Count(logs, "Running verify: "))
			assert.Regexp(t, fmt.Sprintf(`(?s)said in turn %d.*Running verify: .*verify %s`, turns, lo.Ternary(want == isDone, "succeeded in", "failed: .*out 3")), logs)
			assert.Zero(t, root.Resumes)
			assert.Equal(t, fmt.Sprint(turns), w.branchFile(root.Branch, "count"))
			assert.Equal(t, "A\tcount", w.git("diff", "--name-status", "main", root.Branch), "what verify leaves is not the task's work")
		})
	}
}

func TestVerifyRunsOnTheMergedTree(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", "create a step; create b step", "team: [step]", w.verifyKey(`ls *.txt >>"$MARKS/seen"`))
	w.role("step", plannedStep)
	w.run("--role", "lead", "go").done()
	assert.Equal(t, []string{"a.txt", "b.txt"}, w.lines("seen"))
}

func TestVerifyMendedByACompilingLeadKeepsItsChildrensResults(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `if [ "$BATON_TURN" = 1 ]; then create a step; else create fix step; fi`, "team: [step]", "verify: test -f fix.txt")
	w.role("step", plannedStep)
	root := w.run("--role", "lead", "go").done()
	assert.Regexp(t, `(?s)result of a.*result of fix`, root.Text)
}

func TestVerifyStopsOnACancel(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("coder", "echo work >file; echo written", w.verifyKey(`touch dropping; echo $$ >"$MARKS/pid"; while [ -d "$MARKS" ]; do sleep 1; done`))
	id := w.detach("--role", "coder", "go")
	pid := w.awaitPIDs("pid", 1)[0]

	root := w.cancel(id)
	assert.Equal(t, isCancelled, endingOf(root))
	assert.Equal(t, "written\n", root.Text)
	assert.Equal(t, []string{"README.md", "file"}, w.branchFiles(root.Branch))
	assert.False(t, alive(pid))
}
