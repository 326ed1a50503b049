//go:build temporalcli

package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// installed returns the path of a program that .ci/install provides.
func installed(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	require.NoError(t, err, "run .ci/install, and add .tools/bin to PATH")
	return path
}

// running returns the same world with another program in place of baton.
func (w *world) running(program string) *world {
	other := *w
	other.bin = program
	return &other
}

// workflowCLI runs `temporal workflow ARGS` in a shell that has evaluated `baton env`.
func (w *world) workflowCLI(args ...string) result {
	w.t.Helper()
	const script = `exports=$("$0" env) && eval "$exports" && exec "$@"`
	return w.running("/bin/sh").baton(append([]string{"-c", script, w.bin, installed(w.t, "temporal"), "workflow"}, args...)...)
}

func (w *world) startFromTheCLI(id, input string) {
	w.t.Helper()
	w.workflowCLI("start", "--type", "Task", "--task-queue", "baton", "--workflow-id", id, "--input", input).ok()
}

func (w *world) taskInput(role, prompt string) string {
	return string(lo.Must(json.Marshal(map[string]string{"project": w.project, "role": role, "prompt": prompt})))
}

// workflowStatus waits for a workflow to close, and returns Temporal's word for how.
func (w *world) workflowStatus(id string) string {
	w.t.Helper()
	var described struct{ WorkflowExecutionInfo struct{ Status string } }
	status := func() string {
		return strings.TrimPrefix(described.WorkflowExecutionInfo.Status, "WORKFLOW_EXECUTION_STATUS_")
	}
	w.eventually(id+" to close", func() bool {
		require.NoError(w.t, json.Unmarshal([]byte(w.workflowCLI("describe", "--workflow-id", id, "--output", "json").ok().stdout), &described))
		return status() != "RUNNING" && status() != "CONTINUED_AS_NEW"
	})
	return status()
}

func TestTemporalStartsAndShowsATask(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("scribe", "cat >note.txt; echo noted")
	w.role("boss", `if [ "$BATON_RESUMES" = 0 ]; then must assign_scribe '{"task": "Buy milk."}'; else echo finished; fi`, "team: [scribe]")

	w.startFromTheCLI("cli-start", w.taskInput("boss", "Take a note."))

	assert.Equal(t, "COMPLETED", w.workflowStatus("cli-start"))
	root := w.wait("cli-start").done()
	assert.Equal(t, "Take a note.", root.Title)
	assert.Equal(t, "Buy milk.", w.branchFile(root.Branch, "note.txt"))
	assert.Regexp(t, `(?s)WorkflowExecutionCompleted.*"done".*finished`, w.workflowCLI("show", "--workflow-id", root.ID).ok().stdout)
	assert.Contains(t, w.workflowCLI("show", "--detailed", "--workflow-id", root.Children[0].ID).ok().stdout, "Buy milk.")
	assert.Equal(t, []string{root.ID}, lo.Map(decode[[]api.Task](w.baton("list", "--json").ok()), func(task api.Task, _ int) string { return task.ID }))
}

func TestTemporalBadInputFailsTheTask(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("scribe", "mark started")
	stranger := w.at(filepath.Join(w.dir, "stranger"))
	stranger.role("scribe", "mark started")
	with := func(field string) string {
		return fmt.Sprintf(`{"project": %q, "role": "scribe", "prompt": "Go.", %s}`, w.project, field)
	}

	for name, c := range map[string]struct {
		input string
		code  api.Code
		says  string
	}{
		"no-project":       {`{"role": "scribe", "prompt": "Go."}`, api.CodeProjectNotFound, "project"},
		"relative-project": {`{"project": ".", "prompt": "Go."}`, api.CodeProjectNotFound, "absolute"},
		"absent-project":   {`{"project": "/no/such/place", "prompt": "Go."}`, api.CodeProjectNotFound, "/no/such/place"},
		"unknown-role":     {w.taskInput("scrbe", "Go."), api.CodeUnknownRole, "scribe"},
		"untrusted":        {stranger.taskInput("scribe", "Go."), api.CodeUntrustedProject, "baton trust"},
		"no-prompt":        {w.taskInput("scribe", ""), api.CodeBadArgument, "prompt"},
		"negative-budget":  {with(`"budget": -1`), api.CodeBadArgument, "budget"},
		"mistyped-budget":  {with(`"budget": "5"`), api.CodeBadArgument, "wrong type for budget"},
		"misspelt-budget":  {with(`"budgte": 5`), api.CodeBadArgument, "budgte"},
		"not-an-object":    {`"Go."`, api.CodeBadArgument, "object"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, id := w.with(t), "cli-"+name
			w.startFromTheCLI(id, c.input)

			assert.Equal(t, "FAILED", w.workflowStatus(id))
			assert.Contains(t, w.workflowCLI("show", "--workflow-id", id).ok().stdout, c.says)
			assert.Contains(t, w.wait(id).ended(api.StatusFailed, c.code).Text, c.says)
			assert.Empty(t, w.marked("started"))
		})
	}
}

func TestTemporalStopsATree(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		verb, status string
		code         api.Code
	}{{"cancel", "CANCELED", ""}, {"terminate", "TERMINATED", api.CodeTerminated}} {
		t.Run(c.verb, func(t *testing.T) {
			t.Parallel()
			w, id := sharedWorld(t), "cli-"+c.verb
			w.role("digger", `echo dug >hole.txt; echo "So far, clay."; hang & mark pids $!; mark pids $$; hang`)
			w.role("foreman", "create Deep digger", "team: [digger]")
			w.role("boss", "create Near digger; create Far foreman", "team: [digger, foreman]")
			w.startFromTheCLI(id, w.taskInput("boss", "Dig."))
			pids := w.awaitPIDs("pids", 4)

			w.workflowCLI(c.verb, "--workflow-id", id).ok()

			w.awaitGone(pids...)
			assert.Equal(t, c.status, w.workflowStatus(id))
			for _, task := range flatten(w.show(id))[1:] {
				assert.Equal(t, "CANCELED", w.workflowStatus(task.ID))
			}
			tasks := flatten(w.wait(id).ended(api.StatusCancelled, c.code))
			require.Len(t, tasks, 4)
			for _, digger := range []api.Task{tasks[1], tasks[3]} {
				assert.Equal(t, api.StatusCancelled, digger.Status)
				assert.Contains(t, digger.Text, "So far, clay.")
				assert.Equal(t, "dug", w.branchFile(digger.Branch, "hole.txt"))
			}
		})
		t.Run(c.verb+" a running root", func(t *testing.T) {
			t.Parallel()
			w, id := sharedWorld(t), "cli-lone-"+c.verb
			w.role("digger", `echo dug >hole.txt; mark pids $$; hang`)
			w.startFromTheCLI(id, w.taskInput("digger", "Dig."))
			pids := w.awaitPIDs("pids", 1)

			w.workflowCLI(c.verb, "--workflow-id", id).ok()

			w.awaitGone(pids...)
			task := w.wait(id).ended(api.StatusCancelled, c.code)
			require.NotEmpty(t, task.Branch)
			w.eventually("the edit to be saved", func() bool { return lo.Contains(w.branchFiles(task.Branch), "hole.txt") })
		})
	}
}
