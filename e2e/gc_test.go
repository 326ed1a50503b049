package e2e

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/gc"
	"github.com/baton/baton/starter"
)

// gc collects whatever its age.
func (w *world) gc(args ...string) gc.Report {
	w.t.Helper()
	return decode[gc.Report](w.baton(append([]string{"gc", "--json", "--older-than", "0"}, args...)...).ok())
}

// reasons says, by name, why items of a kind were kept. For removed ones it is empty.
func reasons(items []gc.Item, kind string) map[string]string {
	return lo.FilterSliceToMap(items, func(i gc.Item) (string, string, bool) { return i.Name, i.Why, i.Kind == kind })
}

// age makes everything in some directories of the home two days old.
func (w *world) age(dirs ...string) {
	w.t.Helper()
	for _, dir := range dirs {
		require.NoError(w.t, filepath.WalkDir(filepath.Join(w.home, dir), func(path string, _ fs.DirEntry, err error) error {
			if err == nil {
				_ = os.Chtimes(path, time.Time{}, time.Now().Add(-48*time.Hour)) // It may have been a write in progress.
			}
			return nil
		}))
	}
}

// awaitListed waits until the engine's index, which lags, has these tasks.
func (w *world) awaitListed(ids ...string) {
	w.t.Helper()
	w.eventually("the tasks to be listed", func() bool {
		return lo.Every(strings.Fields(w.baton("__completeNoDesc", "show", "").ok().stdout), ids)
	})
}

// loseFromIndex stops the engine, and deletes rows of its visibility index.
func (w *world) loseFromIndex(rows string, args ...any) {
	w.t.Helper()
	w.baton("down").ok()
	db := w.openDatabase(w.databaseFile())
	db.exec(`DELETE FROM visibility_tasks`) // They would index it again.
	db.exec(`DELETE FROM executions_visibility WHERE `+rows, args...)
	require.NoError(w.t, db.Close())
}

// diskUse is the disk of `baton status --json`.
type diskUse struct {
	Total, Worktrees, Store, Clones, Scratch, Engine, Logs int64
	Partial                                                bool
}

func (w *world) disk() (d diskUse) {
	w.t.Helper()
	w.eventually("a whole count of the disk", func() bool {
		d = decode[struct{ Disk diskUse }](w.baton("status", "--json").ok()).Disk
		return !d.Partial
	})
	return d
}

func TestFaultFiftyTasksLeaveLargeBuilds(t *testing.T) {
	t.Parallel()
	const tasks, stuck, build = 50, 3, 2 << 20
	w := newWorld(t)
	w.write(".gitignore", "/build/\nnotes\n")
	w.commit("Ignore builds")
	w.role("builder", fmt.Sprintf(`mkdir -p build/cache; head -c %d /dev/urandom >build/cache/out; chmod 555 build/cache
case "$BATON_TASK_ID" in stuck*)
	[ ! -e edit ] || { cat edit notes; exit; }
	echo precious >edit; echo noted >notes; mark built $$; hang
esac`, build))
	w.write(".baton/tasks.yaml", "tasks:\n"+strings.Repeat("- {role: builder, prompt: go}\n", tasks-stuck))
	ids := lo.Times(stuck, func(i int) string { return w.detach("--role", "builder", "--id", fmt.Sprint("stuck", i), "go") })
	w.run("--file", w.path(".baton/tasks.yaml")).ok()
	pids := w.awaitPIDs("built", stuck)

	assert.Len(t, w.worktreesLeft(), stuck, "a task that ends takes its worktree with it")
	assert.InDelta(t, stuck*build, w.disk().Worktrees, build/2)
	assert.Regexp(t, `Disk +(at least )?\d`, w.baton("status").ok().stdout)

	// A terminated task runs no code, so its worktree is left. The last one goes on running.
	for _, id := range ids[1:] {
		require.NoError(t, w.temporal().TerminateWorkflow(t.Context(), id, "", "a test"))
	}
	w.awaitListed(ids...)
	var planned gc.Report
	w.eventually("the worker to let go of the terminated tasks", func() bool {
		planned = w.gc("--dry-run")
		return len(reasons(planned.Removed, "worktree")) == stuck-1
	})
	assert.Contains(t, w.baton("gc").ok().stdout, "Kept, because it is newer than --older-than")
	assert.Len(t, w.worktreesLeft(), stuck)

	report := w.gc()
	assert.Equal(t, reasons(planned.Removed, "worktree"), reasons(report.Removed, "worktree"))
	assert.InDelta(t, (stuck-1)*build, report.Freed, build/2)
	assert.InDelta(t, build, w.disk().Worktrees, build/2)
	assert.Equal(t, 1, lo.CountBy(pids, alive))
	assert.Equal(t, "baton/stuck0\nbaton/stuck1\nbaton/stuck2", w.git("branch", "--list", "--format=%(refname:short)", "baton/*"))
	assert.Equal(t, "precious", w.branchFile("baton/stuck1", "edit"))
	assert.Equal(t, "noted\n", w.keptFile(w.show("stuck1"), "notes"))
	assert.Equal(t, "precious\nnoted\n", w.retry("stuck2").done().Text)
	w.cancel("stuck0")
	assert.Empty(t, w.worktreesLeft())
}

func TestGCKeepsWhatIsStillNeeded(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	long := func(word string) string { return strings.Repeat(word+" ", 200) }
	w.role("writer", `echo "$BATON_TURN" >"$BATON_TASK_ID"; cat; echo "$BATON_TASK_ID"`)
	w.role("lead", `if [ "$BATON_TURN" = 1 ]; then create a writer; else mark waiting; await go; fi`, "team: [writer]", "after_fan_out: resume")
	w.role("dev", `must claim_issue '{"issue_id": 1}'; echo half >half; exit 1`, "permissions: [work_issues]")
	for _, id := range []string{"merged", "squashed", "open", "current"} {
		w.run("--role", "writer", "--id", id, long(id)).done()
	}
	w.listenerFile("hourly", "source: {type: cron}", "interval_seconds: 3600", "action: {role: reader, prompt_template: later}")
	w.role("reader", "echo heard")
	w.baton("apply").ok()
	w.issue("add", "Open", "--body", long("body")).ok()
	w.issue("add", "Closed", "--body", long("closed")).ok()
	w.issue("close", "2").ok()
	w.run("--role", "dev", "--id", "issue", "go").exits(1)
	w.eventually("the issue to have its branch", func() bool { return w.issue("show", "1").issue().Branch != "" })
	for _, id := range []string{"merged", "current", "issue"} {
		w.baton("merge", "--partial", id).ok()
	}
	w.baton("merge", "--squash", "squashed").ok()
	w.git("worktree", "add", "--quiet", filepath.Join(w.dir, "mine"), "baton/current")
	w.git("branch", "baton-notes")
	w.detach("--role", "lead", "--id", "live", long("live"))
	w.awaitMark("waiting")

	// A record that outlives every history, and reaches a blob only through another.
	blobs := w.boardClient().Store
	inner := lo.Must(blobs.Put(t.Context(), []byte("inner")))
	w.write(filepath.Join(w.home, "blobs", "boards", "old", "closed", "1.json"), fmt.Sprintf("%q", lo.Must(blobs.PutJSON(t.Context(), []string{inner}))))

	// What a task that is no longer known would have left.
	orphan := filepath.Join(w.home, "blobs", "blobs", fmt.Sprintf("%x", sha256.Sum256([]byte("orphan"))))
	garbage := []string{orphan, orphan + ".1234.tmp"}
	for _, path := range []string{"blobs/logs/old-1/000001-00000000.jsonl", "scratch/old-1/mcp.json", "engine/bin/old/baton", "clones/.retired-1/HEAD"} {
		garbage = append(garbage, filepath.Join(w.home, path))
	}
	for _, path := range garbage {
		w.write(path, "old")
	}
	stranger := filepath.Join(w.home, "worktrees", "old-1", "work")
	w.write(stranger, "old")
	idle, unpushed := filepath.Join(w.home, "clones", "idle"), filepath.Join(w.home, "clones", "unpushed")
	w.git("clone", "--quiet", "--no-local", ".", idle)
	w.git("clone", "--quiet", "--no-local", ".", unpushed)
	w.git("-C", unpushed, "commit", "--quiet", "--allow-empty", "--message", "Work")
	w.awaitListed("merged", "squashed", "open", "current", "issue", "live")
	w.eventually("the child to be offered", func() bool {
		return strings.Contains(w.baton("__complete", "logs", "live").ok().stdout, "live.1-writer\twriter: a\n")
	})
	assert.Empty(t, w.gc("--dry-run").SetAside, "it is too new")
	w.age("blobs", "scratch", "clones")

	other := filepath.Join(w.home, "blobs", "engines", "other.json")
	w.write(other, `{"id": "other", "namespace": "staging"}`)
	assert.Contains(t, w.baton("gc", "--dry-run").ok().stdout, "another engine, with the namespace staging")
	require.NoError(t, os.Remove(other))
	t.Log(w.baton("gc", "--dry-run", "--older-than", "0").ok().stdout)
	for _, path := range garbage {
		assert.FileExists(t, path)
	}

	report := w.gc()
	for _, path := range append(garbage, filepath.Join(idle, "README.md")) {
		assert.NoFileExists(t, path)
	}
	assert.FileExists(t, stranger)
	assert.FileExists(t, filepath.Join(w.home, "blobs", "blobs", inner))
	assert.DirExists(t, unpushed)
	assert.Empty(t, reasons(report.Removed, "blobs"))
	assert.Contains(t, reasons(w.gc().Kept, "blobs")["1 in the store"], "less than a day ago")
	w.age("blobs")
	assert.Empty(t, w.gc("--older-than", "3d").Removed)
	for _, step := range [][]gc.Item{report.SetAside, w.gc().Removed} {
		assert.Equal(t, map[string]string{"1 in the store": ""}, reasons(step, "blobs"))
		assert.Equal(t, map[string]string{"1 in the store": ""}, reasons(step, "temporary files"))
		assert.Equal(t, map[string]string{"1 in the store": ""}, reasons(step, "transcripts"))
	}
	assert.Empty(t, lo.Must(filepath.Glob(filepath.Join(w.home, "blobs", "aside", "*", "*"))))
	assert.Equal(t, map[string]string{"baton/merged": ""}, reasons(report.Removed, "branch"))
	kept := reasons(report.Kept, "branch")
	for branch, why := range map[string]string{
		"squashed": "squashed", "open": "not merged", "current": "checked out", "issue": "issue 1", "live": "has not ended", "live.1-writer": "has not ended",
	} {
		assert.Contains(t, kept["baton/"+branch], why)
	}

	w.mark("go")
	w.wait("live").done()
	require.NoError(t, w.schedule(w.temporal(), "hourly").Trigger(t.Context(), client.ScheduleTriggerOptions{}))
	w.wait(w.awaitListener("hourly", "the listener's task", func(l starter.Listener) bool { return l.LastTask != "" }).LastTask).done()
	assert.Contains(t, w.show("open").Text, long("open"))
	assert.Contains(t, w.baton("logs", "open").ok().stdout, "open open")
	assert.Contains(t, w.issue("show", "1").issue().Body, "body body")
	assert.Contains(t, w.issue("show", "2").issue().Body, "closed closed")
	assert.Equal(t, "2", w.branchFile(w.baton("continue", "--json", "merged", "more").done().Branch, "merged"))
	assert.Equal(t, api.MergeCommit, decode[api.Merged](w.baton("merge", "--json", "merged").ok()).Result)
}

// An operator may restore a cluster's main database with an older visibility index, or none.
func TestGCDoesNotTrustAnIndexThatHasLostTasks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	prompt := func(word string) string { return strings.Repeat(word+" ", api.InlineBytes) + word }
	w.role("echo", "cat")
	for _, id := range []string{"continued", "recent", "old"} {
		w.run("--role", "echo", "--id", id, prompt(id)).done()
	}
	later := w.baton("continue", "--json", "continued", prompt("later")).done().Text
	w.awaitListed("continued", "recent", "old")
	first := lo.Must(w.temporal().ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: "WorkflowId = 'continued'"}))
	firstRun := lo.MinBy(first.GetExecutions(), func(a, b *workflowpb.WorkflowExecutionInfo) bool {
		return a.GetStartTime().AsTime().Before(b.GetStartTime().AsTime())
	})

	// A task that waited before it ran has old blobs and a new transcript.
	w.loseFromIndex(`workflow_id != 'old' AND run_id != ?`, firstRun.GetExecution().GetRunId())
	w.age("blobs/blobs")
	lagging := w.gc()
	assert.NotContains(t, fmt.Sprint(lagging.Kept), "index", "it may only be lagging")
	assert.Empty(t, lagging.SetAside)
	assert.Equal(t, later, w.show("continued").Text)
	assert.Equal(t, prompt("recent"), w.show("recent").Text)

	w.loseFromIndex(`workflow_id = 'old'`)
	w.write(filepath.Join(w.home, "blobs", "blobs", strings.Repeat("0", 64)), "of a task that has left no other sign")
	w.age("blobs")
	report := w.gc()
	assert.Empty(t, report.SetAside)
	assert.Contains(t, fmt.Sprint(reasons(report.Kept, "blobs")), "index lacks task old")
	assert.Equal(t, prompt("old"), w.show("old").Text)
}

func TestGCOfWorkThatTravels(t *testing.T) {
	t.Parallel()
	f := newFleet(t, "")
	worker := f.worker()
	f.role("writer", `[ ! -e edit ] || { cat edit; exit; }; echo precious >edit; mark written; hang`)
	id := f.detach("--role", "writer", "go")
	f.awaitMark("written")
	require.NoError(t, f.hub.temporal().TerminateWorkflow(t.Context(), id, "", "a test"))

	worker.eventually("the edits to be in the store", func() bool { return len(reasons(worker.gc().Removed, "worktree")) == 1 })
	assert.Empty(t, worker.worktreesLeft())
	report := worker.gc()
	assert.Empty(t, report.Removed)
	assert.Len(t, reasons(report.Kept, "clone"), 1)
	assert.Equal(t, "precious\n", f.retry(id).done().Text)
}
