package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/entries"
	"github.com/baton/baton/internal/tree"
)

// writer writes its prompt's first word to the file that the second names. When its work
// comes back, it notes the message and resolves the conflict, unless it is told to fail.
const writer = `message=$(cat)
	case $message in
	*"has come back"*) mark returns "$BATON_TASK_ID $(grep -c '<<<<<<<' shared)"; [ ! -e "$MARKS/fail" ]; echo both >shared; echo Mended. ;;
	*) set -- $message; mkdir -p "$(dirname "$2")"; echo "$1" >"$2"; echo "Wrote $1." ;;
	esac`

// landingWorld has committed settings, since a queue reads them from its target.
func landingWorld(t *testing.T, settings string) *world {
	w := sharedWorld(t)
	w.role("writer", writer)
	w.settings(settings)
	w.git("add", "--force", ".baton")
	w.commit("Add the team")
	return w
}

func (w *world) land(args ...string) result {
	w.t.Helper()
	return w.baton(append([]string{"land", "--json"}, args...)...)
}

func (w *world) awaitLanding(id string, status api.LandingStatus) (l api.Landing) {
	w.t.Helper()
	w.eventually("the work to be "+string(status), func() bool {
		l = lo.FromPtr(w.show(id).Landing)
		return l.Status == status
	})
	return l
}

func (w *world) subjects() []string { return strings.Split(w.git("log", "--format=%s", "main"), "\n") }

func TestLandHandsAConflictBackToItsAuthor(t *testing.T) {
	t.Parallel()
	w := landingWorld(t, "verify: 'true'")
	first, second := w.run("--role", "writer", "one shared").done(), w.run("--role", "writer", "two shared").done()
	require.Nil(t, first.Landing)
	require.Len(t, w.subjects(), 2, "nothing lands by itself")

	tasks := decode[[]api.Task](w.land(first.ID, second.ID).ok())

	assert.Equal(t, []string{second.ID + " 1"}, w.lines("returns"), "it finds the conflict in its files")
	assert.Equal(t, []string{"two shared", "one shared"}, w.subjects()[:2])
	assert.Equal(t, "both\n", w.read("shared"))
	assert.Equal(t, &api.Landing{Status: api.LandingLanded, Into: "main", Commit: w.git("rev-parse", "main")}, tasks[1].Landing)
	assert.Equal(t, []any{second.Branch, second.Text}, []any{tasks[1].Branch, tasks[1].Text})

	w.land(second.ID).ok()
	assert.Len(t, w.subjects(), 4, "a repeat lands nothing")
	assert.Len(t, decode[[]api.LandingRow](w.baton("landings", "--json").ok()), 2)
}

func TestWorkThatItsAuthorCannotMendIsHeldUntilAPersonGoesOn(t *testing.T) {
	t.Parallel()
	w := landingWorld(t, "verify: 'true'\norchestration: {max_hand_backs: 1}")
	task := w.run("--role", "writer", "two shared").done()
	w.write("shared", "one\n")
	w.commit("Get there first")
	w.mark("fail")

	held := decode[[]api.Task](w.land(task.ID).exits(1))[0]
	assert.Equal(t, []any{api.StatusFailed, api.LandingHeld}, []any{held.Status, held.Landing.Status})
	assert.Contains(t, held.Landing.Reason, "baton retry")

	w.write("shared", "three\n")
	w.commit("Get there first again")
	require.NoError(t, os.Remove(filepath.Join(w.marks, "fail")))
	w.baton("retry", task.ID).ok()
	w.awaitCode(task.ID, api.LandingHeld, api.CodeHandBackLimit)
	assert.Len(t, w.lines("returns"), 2, "the turn that failed, and its retry")
}

func TestWorkWaitsForThePersonWhoIsContinuingItsAuthor(t *testing.T) {
	t.Parallel()
	w := landingWorld(t, "verify: 'true'")
	w.role("dev", `case $(cat) in *More*) mark continued; await finish; echo more >more ;; *) echo ours >shared ;; esac`)
	task := w.run("--role", "dev", "Go.").done()
	w.write("shared", "theirs\n")
	w.commit("Get there first")
	w.baton("continue", "--detach", task.ID, "More.").ok()
	w.awaitMark("continued")
	w.land(task.ID).refused(1, api.CodeNotAllowed)

	// As if it had been queued just before the person spoke.
	b := w.team().board
	c, e := entries.Client{Temporal: b.Temporal, Store: b.Store}, entries.Of(lo.Must(tree.Reader{Client: b.Temporal, Store: b.Store}.State(t.Context(), task.ID)))
	e.Request, e.Land.Into = "early", "main"
	require.NoError(t, c.Queue(t.Context(), e))
	w.eventually("the work to wait for the person", func() bool {
		return strings.Contains(w.awaitLanding(task.ID, api.LandingReturned).Reason, "A person is continuing")
	})
	w.mark("finish")

	w.awaitLanding(task.ID, api.LandingLanded)
	assert.Equal(t, "ours\nmore\n", w.read("shared")+w.read("more"))
}

func TestRunLandWaitsForAPersonToApproveAProtectedPath(t *testing.T) {
	t.Parallel()
	w := landingWorld(t, "verify: 'true'")

	task := decode[api.Task](w.run("--land", "--role", "writer", "weak .github/workflows/ci.yml").exits(1))
	require.Equal(t, []any{api.LandingHeld, api.CodeProtectedPath}, []any{task.Landing.Status, task.Landing.Code})
	w.land("--approve", task.ID).ok()

	assert.Equal(t, "weak\n", w.read(".github/workflows/ci.yml"))
}

func TestWorkThatIsSentElsewhereLeavesTheQueueThatHeldIt(t *testing.T) {
	t.Parallel()
	w := landingWorld(t, "verify: test ! -e broken")
	task := w.run("--role", "writer", "one file").done()
	w.git("branch", "release")
	w.write("broken", "")
	w.commit("Break it")
	require.Equal(t, api.CodeTargetRed, decode[[]api.Task](w.land(task.ID).exits(1))[0].Landing.Code)

	w.land("--into", "release", task.ID).ok()

	var queued []api.Standing
	answer, err := w.temporal().QueryWorkflow(t.Context(), api.LandingID(w.project, "main"), "", api.EntriesQuery)
	require.NoError(t, err)
	require.NoError(t, answer.Get(&queued))
	assert.Empty(t, queued)
	assert.Equal(t, "one", w.branchFile("release", "file"))
}

func TestLandingNeedsACheckAndFinishedWork(t *testing.T) {
	t.Parallel()
	w := landingWorld(t, "land: {into: main}")
	w.role("quitter", "exit 1")

	assert.Contains(t, w.baton("apply", "--json").refused(1, api.CodeNoCheck), "verify")
	w.land(w.run("--role", "quitter", "Go.").task().ID).refused(1, api.CodeNotAllowed)
	w.land("--into", "a..b", "x").refused(2, api.CodeBadArgument)
}

func TestAPartTakesItsParentsWorkWithIt(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", claimNext+`case $reply in
		*Whole*) echo draft >plan; must split_issue '{"children": [{"title": "Part"}]}' ;;
		*) test "$(cat plan)" = draft; echo final >plan ;;
		esac`)
	world.settings("verify: 'true'\nland: {into: main}\nmembers: [{name: ann, role: dev}]")
	world.git("add", "--force", ".baton")
	world.commit("Add the team")
	world.issue("add", "Whole", "--role", "dev").ok()
	w := team{world, world.boardClient()}

	whole := w.awaitIssue(1, api.IssueCompleted)

	assert.Equal(t, w.git("rev-parse", "main"), whole.Landing.Commit)
	assert.Equal(t, []string{"Part", "Add the team", "Start"}, w.subjects())
	assert.Equal(t, "final\n", w.read("plan"))
}

func TestLandTakesAnIssueThatWasCompletedWithoutIt(t *testing.T) {
	t.Parallel()
	world := landingWorld(t, "verify: 'true'\nmembers: [{name: ann, role: dev}]")
	world.role("dev", claimNext+"echo work >file")
	world.issue("add", "Add a file", "--role", "dev").ok()
	w := team{world, world.boardClient()}
	require.Nil(t, w.awaitIssue(1, api.IssueCompleted).Landing)

	issue := decode[[]api.Issue](w.land("#1").ok())[0]

	assert.Equal(t, api.LandingLanded, issue.Landing.Status)
	assert.Equal(t, "Add a file", w.subjects()[0])
}

func TestExampleOvernight(t *testing.T) {
	t.Parallel()
	world := newWorld(t) // It pauses its engine.
	require.NoError(t, os.Remove(world.path("README.md")))
	require.NoError(t, os.CopyFS(world.project, os.DirFS("../examples/overnight")))
	world.git("add", "--force", ".baton")
	start := world.commit("Add the example")
	world.addPath(world.unpausingAfter(4))
	world.trust()
	sh := func(script string) {
		cmd := exec.Command("sh", script)
		cmd.Dir, cmd.Env = world.project, world.env
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s: %s", script, out)
	}

	sh("backlog.sh")
	w := team{world, world.boardClient()}
	titles := lo.Map(lo.RangeFrom(1, 5), func(id, _ int) string { return w.awaitIssue(id, api.IssueCompleted).Title })

	assert.ElementsMatch(t, titles, strings.Split(w.git("log", "--format=%s", start+"..main"), "\n"))
	assert.Empty(t, w.git("status", "--porcelain"))
	assert.ElementsMatch(t, []string{"Tests", "Colours", "Sounds"}, strings.Fields(strings.ReplaceAll(strings.TrimPrefix(w.read("TODO.md"), "# To do"), "-", "")))
	tasks := w.tasks()
	assert.Len(t, tasks, 5, "work goes back to the task that made it")
	assert.Equal(t, 2, lo.CountBy(tasks, func(task api.Task) bool {
		return strings.Contains(w.baton("logs", task.ID).ok().stdout, "has come back")
	}))
	for commit := range strings.FieldsSeq(w.git("reflog", "--format=%H", "main")) {
		if w.git("checkout", "--quiet", commit); commit != start && w.git("rev-list", "--count", commit) != "1" {
			sh("check.sh")
		}
	}
}

// unpausingAfter returns a directory with a baton whose unpause waits until n tasks are held.
// One that began later could start from work that has landed, and have no conflict.
func (w *world) unpausingAfter(n int) string {
	dir := w.t.TempDir()
	script := fmt.Sprintf(`#!/bin/sh
while [ "$1" = unpause ] && [ $(ls "$BATON_HOME"/blobs/waiters/*/*.json 2>/dev/null | wc -l) -lt %d ]; do
	[ $((tries += 1)) -lt %.0f ] || { echo "too few tasks are held" >&2; exit 1; }
	sleep 0.2
done
exec '%s' "$@"
`, n, patience.Seconds()*5, batonBin)
	require.NoError(w.t, os.WriteFile(filepath.Join(dir, "baton"), []byte(script), 0o700))
	return dir
}
