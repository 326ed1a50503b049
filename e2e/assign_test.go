package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestAssignResumesWithEachResult(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `
		keep "message$BATON_TURN"
		mark turns "$BATON_TASK_ID turn=$BATON_TURN resumes=$BATON_RESUMES"
		case $BATON_TURN in
		1) tool assign_code_writer '{"task": "write it"}' | keep reply ;;
		2) must assign_checker '{"task": "check it"}' ;;
		*) printf 'all is well' ;;
		esac`, "team: [Code-Writer, checker]")
	w.role("Code-Writer", `echo "written: $(cat)"`)
	w.role("checker", `echo "checked: $(cat)"`)

	task := w.run("make a thing").done()

	assert.Equal(t, "all is well", task.Text)
	assert.Equal(t, 2, task.Resumes)
	assert.Equal(t, []string{task.ID + " turn=1 resumes=0", task.ID + " turn=2 resumes=1", task.ID + " turn=3 resumes=2"}, w.lines("turns"))
	require.Len(t, task.Children, 2)
	writer := task.Children[0]
	assert.Equal(t, "Code-Writer", writer.Role)
	assert.Equal(t, 1, writer.Depth)
	assert.Equal(t, "written: write it\n", writer.Text)
	assert.Equal(t, api.Reply{TaskID: writer.ID, EndTurn: true}, markedJSON[api.Reply](w, "reply"))

	assert.Equal(t, "make a thing", w.marked("message1"))
	assert.Contains(t, w.marked("message2"), "written: write it")
	assert.Contains(t, w.marked("message3"), "checked: check it")
	assert.NotContains(t, w.marked("message3"), "written:", "a result is delivered once")
}

func TestAssignHandsAFailureBack(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `if [ $BATON_TURN = 1 ]; then must assign_worker '{"task": "try"}'; else cat; fi`, "team: [worker]")
	w.role("worker", `echo "got halfway"; echo "the disk is on fire" >&2; exit 3`)

	task := w.run("go").done()

	assert.Equal(t, []ending{{api.StatusFailed, api.CodeAgentFailed}}, endings(task.Children))
	for _, part := range []string{"agent-failed", "got halfway", "the disk is on fire"} {
		assert.Contains(t, task.Text, part)
	}
}

// assignTimes is a lead that assigns a job in each of its first n turns.
func assignTimes(n int) string {
	return fmt.Sprintf(`
		keep "message$BATON_RESUMES"
		if [ $BATON_TURN -le %d ]; then tool assign_worker "{\"task\": \"job $BATON_TURN.\"}" | keep reply; fi
		echo "the lead's last words"`, n)
}

func TestFifteenResumesAreUsable(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).outsideGit()
	w.role("lead", assignTimes(15), "team: [worker]")
	w.role("worker", `cat`)

	task := w.run("go").done()

	assert.Equal(t, 15, task.Resumes)
	assert.Equal(t, slices.Repeat([]ending{isDone}, 15), endings(task.Children))
	assert.NotContains(t, w.marked("message14"), "last resume")
	assert.Contains(t, w.marked("message15"), "last resume")
}

func TestResumeLimitKeepsEveryResult(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).outsideGit()
	w.role("lead", assignTimes(100), "team: [worker]")
	w.role("worker", `echo "finished $(cat)"`)

	task := w.run("go").ended(api.StatusFailed, api.CodeResumeLimit)

	assert.Equal(t, 15, task.Resumes)
	assert.Len(t, task.Children, 15, "the refused child never exists")
	assert.Equal(t, api.CodeResumeLimit, w.refusal("reply").Code)
	assert.Contains(t, task.Text, "the lead's last words")
	for i := range 15 {
		assert.Contains(t, task.Text, fmt.Sprintf("finished job %d.", i+1))
	}
}

func TestWaitingHoldsNoSlot(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.machineSettings("worker: {max_agents: 1}")
	const alone = `mkdir "$MARKS/slot"; trap 'rmdir "$MARKS/slot"' EXIT; `
	w.role("lead", alone+`if [ $BATON_TURN = 1 ]; then must assign_middle '{"task": "go"}'; else cat; fi`, "team: [middle]")
	w.role("middle", alone+`create A leaf; create B leaf`, "team: [leaf]")
	w.role("leaf", alone+`sleep 0.3; echo "leaf $(cat) was here"`)

	task := w.run("go").done()

	assert.Equal(t, slices.Repeat([]ending{isDone}, 4), endings(flatten(task)))
	assert.Contains(t, task.Text, "leaf A was here")
	assert.Contains(t, task.Text, "leaf B was here")
}
