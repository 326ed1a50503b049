package e2e

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// markedTodos decodes a mark that holds a reply of a todo tool.
func (w *world) markedTodos(mark string) []api.Todo {
	w.t.Helper()
	return markedJSON[struct{ Todos []api.Todo }](w, mark).Todos
}

func titlesOf(tasks []api.Task) []string {
	return lo.Map(tasks, func(task api.Task, _ int) string { return task.Title })
}

func TestSubagentTodosKeepTheirOrderAndSuggestTransitions(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).outsideGit()
	w.spawner("lead", []string{`
		must todo_create '{"todos": [{"content": "Build"}, {"content": "Ship", "depends_on": [1]}, {"content": "Spare"}]}'
		try early todo_complete '{"id": 2}'
		try sideways todo_update '{"id": 2, "status": "done"}'
		try cycle todo_update '{"id": 1, "depends_on": [2]}'
		try unlinked subagent_start '{"name": "helper", "prompt": "x", "todo_id": 9}'
		must todo_update '{"id": 1, "status": "in_progress"}'
		async helper a '"todo_id": 1'; async quitter b '"todo_id": 3'
		try running todo_list
		must subagent_wait '{"wait_all": true}'; mark go-a`, `
		try results subagent_wait '{"wait_all": true}'
		try ended todo_list
		must todo_complete '{"id": 1}'; must todo_complete '{"id": 2}'
		try last todo_delete '{"id": 3}'`})
	w.role("helper", gatedHelper)
	w.role("quitter", "exit 1")

	root := w.run("--role", "lead", "go").done()
	helper := root.Children[0].ID
	for mark, code := range map[string]api.Code{
		"early": api.CodeDependencyOpen, "sideways": api.CodeDependencyOpen, "cycle": api.CodeDependencyCycle, "unlinked": api.CodeBadArgument,
	} {
		assert.Equal(t, code, w.refusal(mark).Code, mark)
	}
	build := api.Todo{ID: 1, Content: "Build", Status: api.TodoInProgress, DependsOn: []int{}, TaskID: helper, TaskStatus: api.StatusRunning}
	assert.Equal(t, build, w.markedTodos("running")[0])
	build.TaskStatus, build.Suggested = api.StatusDone, api.TodoDone
	assert.Equal(t, build, w.markedTodos("ended")[0], "the transition is suggested, not applied")
	assert.Equal(t, api.TodoBlocked, w.markedTodos("ended")[2].Suggested)
	assert.Contains(t, w.marked("turn-2"), "todo 1, which you may now mark done")
	result := markedJSON[waitReply](w, "results").Results[helper]
	assert.Equal(t, 1, result.TodoID)
	assert.Equal(t, api.TodoDone, result.Suggested)
	assert.Equal(t, []api.TodoStatus{api.TodoDone, api.TodoDone}, lo.Map(w.markedTodos("last"), func(t api.Todo, _ int) api.TodoStatus { return t.Status }))
}

func TestPlanRunOnSteps(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.spawner("lead", []string{`
		echo seed >seed.txt
		try cycle plan_run '{"steps": [{"id": "ok", "prompt": "x"}, {"id": "a", "prompt": "x", "depends_on": ["b"]}, {"id": "b", "prompt": "x", "depends_on": ["a"]}]}'
		try twice plan_run '{"steps": [{"id": "a", "prompt": "x"}, {"id": "a", "prompt": "x"}]}'
		try dangling plan_run '{"steps": [{"id": "a", "prompt": "x", "depends_on": ["z"]}]}'
		try role plan_run '{"steps": [{"id": "a", "prompt": "x", "role": "nobody"}]}'
		try schema plan_run '{"steps": [{"id": "a", "prompt": "x", "output_schema": {"type": 5}}]}'
		try unnamed plan_run '{"steps": [{"id": "", "prompt": "x"}]}'
		try planned plan_run '{"role": "step", "steps": [
			{"id": "join", "prompt": "join", "depends_on": ["left", "right"], "verify": "test -f left.txt -a -f right.txt -a -f seed.txt"},
			{"id": "left", "prompt": "left"}, {"id": "right", "prompt": "right"},
			{"id": "bad", "prompt": "bad", "role": "quitter", "retry": {"max_attempts": 2}},
			{"id": "after", "prompt": "after", "depends_on": ["bad"]}]}'`, "ls *.txt"}, "max_concurrent_subagents: 2")
	w.role("step", plannedStep)
	w.role("quitter", "mark quits; exit 1")

	root := w.run("--role", "lead", "go").done()
	for mark, code := range map[string]api.Code{
		"cycle": api.CodeDependencyCycle, "twice": api.CodeBadArgument, "dangling": api.CodeUnknownTask,
		"role": api.CodeUnknownRole, "schema": api.CodeBadArgument, "unnamed": api.CodeBadArgument,
	} {
		assert.Equal(t, code, w.refusal(mark).Code, mark)
	}
	assert.Contains(t, w.refusal("cycle").Message, "a → b → a")
	require.Equal(t, []ending{isDone, isDone, isDone, agentFailed, isBlocked}, endings(root.Children))
	assert.Equal(t, lo.SliceToMap(root.Children, func(c api.Task) (string, string) { return c.Title, c.ID }),
		markedJSON[struct{ Steps map[string]string }](w, "planned").Steps)
	assert.Len(t, w.lines("quits"), 2)
	assert.Contains(t, w.marked("told-join"), "result of left")
	assert.Contains(t, w.marked("turn-2"), "result of join")
	assert.Contains(t, w.marked("turn-2"), "dependency-failed")
	assert.Equal(t, 1, root.Resumes)
	assert.Equal(t, "join.txt\nleft.txt\nright.txt\nseed.txt\n", root.Text)
}

func TestPlanRunOnTodos(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.spawner("lead", []string{`
		must todo_create '{"todos": [{"content": "one"}, {"content": "two", "depends_on": [1]}, {"content": "three", "depends_on": [2]}]}'
		try open plan_run '{"role": "step", "todo_ids": [2, 3]}'
		must todo_complete '{"id": 1}'
		must plan_run '{"role": "step", "todo_ids": [3, 2]}'`, "try todos todo_list"})
	w.role("step", plannedStep)

	root := w.run("--role", "lead", "go").done()
	assert.Equal(t, api.CodeDependencyOpen, w.refusal("open").Code)
	assert.Equal(t, []string{"two", "three"}, w.lines("runs"))
	require.Equal(t, []string{"todo-3", "todo-2"}, titlesOf(root.Children))
	assert.Equal(t, api.Todo{
		ID: 3, Content: "three", Status: api.TodoPending, DependsOn: []int{2},
		TaskID: root.Children[0].ID, TaskStatus: api.StatusDone, Suggested: api.TodoDone,
	}, w.markedTodos("todos")[2])
}
