//go:build cluster

package e2e

import (
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/tree"
)

// A finishedTask is a task with the branch that its work must have reached.
type finishedTask struct {
	api.Task
	rootBranch string
}

// awaitEnd waits for every task. It has patience for as long as agents keep starting.
func (c *chaos) awaitEnd() (tasks []finishedTask) {
	var open []string
	defer func() { assert.Empty(c.t, open) }()
	for runs := -1; runs < 0 || len(open) > 0; runs = len(c.runs()) {
		c.eventually("every task and issue to end", func() bool {
			time.Sleep(time.Second)
			open = c.stillOpen()
			return len(open) == 0 || len(c.runs()) > runs
		})
	}
	// The ledger names the tasks that the board started.
	roots := lo.Map(c.runs(), func(r agentRun, _ int) string { return strings.Split(r.task, ".")[0] })
	c.git("fetch", "--quiet", "origin") // Work that has come back builds on what workers have landed there.
	for _, id := range lo.Union(c.trees, c.plans, roots) {
		root := c.wait(id).task()
		for _, task := range flatten(root) {
			tasks = append(tasks, finishedTask{task, root.Branch})
		}
	}
	assert.GreaterOrEqual(c.t, len(tasks), c.submitted())
	return tasks
}

// stillOpen describes the issues and the tasks that have not ended.
func (c *chaos) stillOpen() (open []string) {
	// The issues come first: one that is open now may start a task before the next look.
	if r := c.issue("list", "--open"); r.code != 0 || len(decode[[]api.Issue](r)) > 0 {
		open = append(open, r.String())
	}
	tasks, err := c.client.ListWorkflow(c.t.Context(), &workflowservice.ListWorkflowExecutionsRequest{
		Query: "WorkflowType = 'Task' AND ExecutionStatus = 'Running'",
	})
	if err != nil {
		return append(open, err.Error())
	}
	for _, task := range tasks.GetExecutions() {
		open = append(open, task.GetExecution().GetWorkflowId())
	}
	return open
}

// checkResults shows that no recorded result was lost or redone.
func (c *chaos) checkResults(tasks []finishedTask) {
	byTask := lo.GroupBy(c.runs(), func(r agentRun) string { return r.task })
	assert.Subset(c.t, lo.Map(tasks, func(task finishedTask, _ int) string { return task.ID }), lo.Keys(byTask), "an agent ran for a task that no tree has")
	for _, task := range tasks {
		if !assert.Equal(c.t, isDone, endingOf(task.Task), "%s: %s", task.ID, task.Text) || slices.Contains(c.plans, task.ID) {
			continue
		}
		for _, warning := range task.Warnings {
			assert.Contains(c.t, warning, string(api.CodeDepthExceeded), task.ID)
		}
		turns, runs := c.finishedTurns(task.ID), byTask[task.ID]
		last := len(turns) - 1
		if task.Role == "dev" && len(turns) == 2 { // Its work came back, and its first result stands.
			last = 0
		}
		require.Equal(c.t, task.Resumes, last, task.ID)
		assert.Equal(c.t, turns[last].run, strings.TrimSpace(task.Text), "the result of %s is not the one that was recorded", task.ID)
		file := c.branchFile(task.rootBranch, task.ID+".txt")
		for i, turn := range turns {
			assert.Contains(c.t, file, turn.run, "%s has lost the edits of turn %d", task.ID, i+1)
			assert.True(c.t, slices.ContainsFunc(runs, func(r agentRun) bool { return r.name == turn.run && r.turn == i+1 }),
				"turn %d of %s has the result %q, which none of its runs gave", i+1, task.ID, turn.run)
		}
		for _, r := range runs {
			assert.Less(c.t, c.startOf(r), turns[r.turn-1].recorded, "%+v started after its turn's result was recorded", r)
		}
		// A run that was cut short may not have been charged.
		own := task.Usage.USD - lo.SumBy(task.Children, func(child api.Task) float64 { return child.Usage.USD })
		charged := int(own/runCost + 0.5)
		assert.True(c.t, len(turns) <= charged && charged <= len(runs), "%s was charged for %d runs of %d, in %d turns", task.ID, charged, len(runs), len(turns))
	}
}

type finishedTurn struct {
	run      string
	recorded time.Time
}

// finishedTurns reads a task's history.
func (c *chaos) finishedTurns(id string) (turns []finishedTurn) {
	// A run in which work has come back does not name the one before it.
	for run, err := range tree.Runs(c.t.Context(), c.client, "WorkflowId = '"+id+"'") {
		require.NoError(c.t, err)
		for events := c.client.GetWorkflowHistory(c.t.Context(), id, run.GetExecution().GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			require.NoError(c.t, err)
			var turn api.TurnResult
			result := event.GetActivityTaskCompletedEventAttributes().GetResult()
			if result != nil && converter.GetDefaultDataConverter().FromPayloads(result, &turn) == nil && turn.Stop == api.StopFinished {
				turns = append(turns, finishedTurn{strings.TrimSpace(turn.Text.Preview), event.GetEventTime().AsTime()})
			}
		}
	}
	slices.SortFunc(turns, func(a, b finishedTurn) int { return a.recorded.Compare(b.recorded) })
	return turns
}

// checkIssues shows that no issue had two holders. Every task ends done, so none
// had a reason to pass from one task of a role to another.
func (c *chaos) checkIssues(tasks []finishedTask) {
	holders, held := map[string][]string{}, map[string][]string{}
	for _, line := range lo.Uniq(c.lines("holders")) {
		f := strings.Fields(line)
		issue, task := f[0]+" "+f[1], f[2]
		holders[issue], held[task] = append(holders[issue], task), append(held[task], issue)
	}
	for n := 1; n <= c.issuesAdded; n++ {
		id := strconv.Itoa(n)
		issue := c.issue("show", id).issue()
		assert.Equal(c.t, api.IssueCompleted, issue.Status, "issue %d", n)
		// Work that has come back is reviewed again.
		assert.Contains(c.t, []int{1, lo.Ternary(n <= 2, 2, 1)}, len(holders[id+" checker"]), "the reviewers of issue %d", n)
		if assert.Len(c.t, holders[id+" dev"], 1, "the holders of issue %d", n) {
			assert.Equal(c.t, holders[id+" dev"][0], c.branchFile(issue.Branch, "issue-"+id))
		}
	}
	for _, task := range tasks {
		if task.Role == "dev" { // A reviewer that has decided, and is then retried, may go on to the next issue.
			assert.LessOrEqual(c.t, len(held[task.ID]), 1, "the issues of %s", task.ID)
		}
	}
}

// checkTarget shows that main was never red, and has each issue exactly once.
func (c *chaos) checkTarget() {
	remote := func(args ...string) string { return c.git(append([]string{"--git-dir", c.remote}, args...)...) }
	for commit := range strings.FieldsSeq(remote("reflog", "--format=%H", "main")) {
		assert.NotSubset(c.t, strings.Fields(remote("ls-tree", "--name-only", commit)), []string{"rival-1", "rival-2"}, "main was red at %s", commit)
	}
	subjects := lo.CountValues(strings.Split(remote("log", "--format=%s", "main"), "\n"))
	for n := 1; n <= c.issuesAdded; n++ {
		assert.Equal(c.t, 1, subjects["Work "+strconv.Itoa(n)], "the commits of issue %d", n)
		assert.NotEmpty(c.t, remote("show", "main:issue-"+strconv.Itoa(n)))
	}
}

// checkBounds shows that no bound was passed, and that no retry made a twin.
func (c *chaos) checkBounds(tasks []finishedTask) {
	for _, task := range tasks {
		children := map[string]int{"lead": teamSize, "foreman": teamSize}[task.Role]
		if slices.Contains(c.plans, task.ID) {
			children = planSteps
			assert.LessOrEqual(c.t, c.mostChildrenAtOnce(task.ID), planWidth, task.ID)
		}
		assert.Len(c.t, task.Children, children, task.ID)
		assert.LessOrEqual(c.t, task.Depth, 2, task.ID)
		assert.LessOrEqual(c.t, task.Usage.USD, task.Grant.Budget, task.ID)
	}
	for _, crowd := range lo.Uniq(c.lines("crowds")) {
		assert.LessOrEqual(c.t, lo.Must(strconv.Atoi(crowd)), chaosSlots, "agents at once on one worker")
	}
}

func (c *chaos) mostChildrenAtOnce(id string) (most int) {
	open := 0
	for _, run := range c.histories(c.client, id) {
		for _, event := range run.Events {
			if event.GetEventType() == enums.EVENT_TYPE_START_CHILD_WORKFLOW_EXECUTION_INITIATED {
				open++
			} else if event.GetEventType() == enums.EVENT_TYPE_CHILD_WORKFLOW_EXECUTION_COMPLETED {
				open--
			}
			most = max(most, open)
		}
	}
	return most
}

// checkNothingIsLeft looks for agents and for children of the workers, and stops those.
func (f *crew) checkNothingIsLeft() {
	workers := lo.Map(f.workers, func(s *service, _ int) int { return s.pid() })
	var left []runningProcess
	defer func() { assert.Empty(f.t, left) }()
	f.eventually("every process of the tasks to end", func() bool {
		left = lo.Filter(f.processes(), func(p runningProcess, _ int) bool {
			return slices.Contains(workers, p.parent) || strings.Contains(p.command, f.marks)
		})
		return len(left) == 0
	})
	unreplayed := false
	for _, worker := range f.workers {
		assert.True(f.t, worker.running(), "%s ended by itself", worker.name)
		worker.stop(syscall.SIGTERM)
		assert.Zero(f.t, worker.cmd.ProcessState.ExitCode(), worker.name)
		for line := range strings.Lines(worker.log()) {
			if strings.Contains(line, "[TMPRL1100]") {
				unreplayed = true
			} else {
				assert.NotContains(f.t, line, "panic", worker.name)
			}
		}
	}
	if unreplayed {
		f.checkDeterminism()
	}
}

// checkDeterminism tells a workflow's fault, which fails a workflow task, from a query that the
// server sent with a history newer than its state. A worker logs both alike.
func (f *crew) checkDeterminism() {
	for run, err := range tree.Runs(f.t.Context(), f.client, "") {
		require.NoError(f.t, err)
		id := run.GetExecution()
		for events := f.client.GetWorkflowHistory(f.t.Context(), id.GetWorkflowId(), id.GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			require.NoError(f.t, err)
			assert.NotContains(f.t, event.GetWorkflowTaskFailedEventAttributes().GetFailure().GetMessage(), "[TMPRL1100]", id.GetWorkflowId())
		}
	}
}
