package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestFirstCommandsStartOneEngine(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.role("lead", `mark servers "$BATON_MCP_URL"`)
	w.baton("status", "--json").refused(3, api.CodeNoEngine)

	for _, run := range lo.Times(3, func(int) *command { return w.start("run", "--json", "go") }) {
		run.wait().done()
	}

	assert.Len(t, lo.Uniq(w.lines("servers")), 1)
	w.awaitTasks(3)
	status := decode[engineStatus](w.baton("status", "--json").ok())
	assert.True(t, alive(status.PID))
	assert.Regexp(t, `^127\.0\.0\.1:\d+$`, status.Address)
	assert.Regexp(t, `^http://127\.0\.0\.1:\d+/$`, status.UI)
	exports := w.baton("env").ok().stdout
	assert.Regexp(t, `(?m)^export TEMPORAL_ADDRESS='?`+status.Address+`'?$`, exports)
	assert.Regexp(t, `(?m)^export TEMPORAL_NAMESPACE='?`+status.Namespace+`'?$`, exports)

	w.baton("down").ok()
	w.awaitGone(status.PID)
	w.baton("status", "--json").refused(3, api.CodeNoEngine)
}

// go run deletes the executable as soon as the command has ended.
func TestEngineOutlivesItsExecutable(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.role("lead", `await deleted; create A worker`, "team: [worker]")
	w.role("worker", `must return_result '{"text": "tools still work"}'`)
	fleeting := w.with(t)
	fleeting.bin = filepath.Join(w.dir, "baton")
	if os.Link(batonBin, fleeting.bin) != nil {
		require.NoError(t, exec.Command("cp", batonBin, fleeting.bin).Run())
	}

	id := fleeting.detach("go")
	require.NoError(t, os.Remove(fleeting.bin))
	w.mark("deleted")

	assert.Contains(t, w.wait(id).done().Text, "tools still work")
}

func TestDownAndUpWithATaskRunning(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.role("lead", `mark leads; create A worker`, "team: [worker]")
	// An agent that exits 0 when it is told to stop has still not finished.
	w.role("worker", `trap 'exit 0' TERM; echo attempt >>notes.txt; mark pids $$; await finish; echo finished`)
	id := w.uniqueID()

	run := w.start("run", "--json", "--id", id, "go")
	first := w.awaitPIDs("pids", 1)[0]
	w.baton("down").ok()
	assert.False(t, alive(first))
	run.wait().refused(3, api.CodeNoEngine)
	assert.Equal(t, "attempt", w.branchFile("baton/"+id+".1-worker", "notes.txt"), "down saves the work")

	w.baton("up", "--detach").ok()
	w.awaitPIDs("pids", 2)
	w.mark("finish")
	task := w.wait(id).done()

	assert.Contains(t, task.Text, "finished")
	assert.Equal(t, "attempt\nattempt", w.branchFile(task.Branch, "notes.txt"))
	assert.Len(t, w.lines("leads"), 1)
}

// The order of initialisation is Go's, and a new import can change it.
func TestACommandRunsBeforeTheServerIsInitialised(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.setenv("GODEBUG=inittrace=1")
	const server = "init go.temporal.io/server/common/dynamicconfig @"
	assert.NotContains(t, w.baton("version").ok().stderr, server)
	assert.Contains(t, w.baton("up", "--help").ok().stderr, server)
}

func TestAnAttributesIndexHasOnlyTheWorkflowsWithThatAttribute(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	db := w.openDatabase("file:" + w.databaseFile() + "?mode=ro&_pragma=busy_timeout=60000")
	thin := db.list(`SELECT name FROM pragma_index_list('executions_visibility') WHERE partial`)
	assert.Subset(t, thin, []string{"by_keyword_01", "by_int_01"})
	assert.NotContains(t, thin, "by_temporal_namespace_division")
	assert.Equal(t, []string{"1"}, db.list(`SELECT count(*) >= 0 FROM executions_visibility INDEXED BY by_keyword_01 WHERE namespace_id = ? AND Keyword01 = ?`, "a", "b"),
		"SQLite refuses to use an index that may lack a row")
}
