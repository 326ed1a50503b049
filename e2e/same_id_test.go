package e2e

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
)

func TestAnIDAttachesOnlyToARootOfTheSameProject(t *testing.T) {
	t.Parallel()
	first, second := sharedWorld(t), sharedWorld(t)
	for _, w := range []*world{first, second} {
		w.role("step", "mark ran")
	}
	id := first.uniqueID()
	first.run("--id", id+"-2", "--role", "step", "go").done()
	first.run("--id", id+"-2", "--role", "step", "go").done()
	assert.Len(t, first.lines("ran"), 1)

	own := second.run("--role", "step", "go").done()
	tasks := filepath.Join(second.dir, "tasks.yaml")
	second.write(tasks, "tasks: [{role: step, prompt: a}, {role: step, prompt: b}]\n")
	for _, args := range [][]string{
		{"run", "--id", id + "-2", "--role", "step", "go"},
		{"run", "--id", id + "-2", "--role", "step", "--detach", "go"},
		{"run", "--id", id, "--file", tasks},
		append([]string{"run", "--id", id + "-2"}, second.planFile("", "a")...),
		{"fork", "--id", id + "-2", own.ID, "go"},
	} {
		assert.Contains(t, second.baton(append(args, "--json")...).refused(2, api.CodeBadArgument), "another project, "+first.project)
	}
	assert.Len(t, second.tasks(), 1)

	plan := first.detach(first.planFile("", "early", "late, depends_on: [early], approval: true")...)
	steps := first.awaitTask(plan, "a step to end", func(plan api.Task) bool { return len(plan.Children) > 0 && plan.Children[0].Status.Ended() }).Children
	for _, step := range steps {
		assert.Contains(t, first.run("--id", step.ID, "--role", "step", "go").refused(2, api.CodeBadArgument), "part of task "+plan)
	}

	_, err := first.temporal().ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: id, TaskQueue: "another program's"}, "Other")
	require.NoError(t, err)
	assert.Contains(t, first.run("--id", id, "--role", "step", "go").refused(2, api.CodeBadArgument), "not a task")
	require.NoError(t, first.temporal().TerminateWorkflow(t.Context(), id, "", "the test has ended"))
	assert.Contains(t, first.run("--id", api.BoardID(first.project), "--role", "step", "go").refused(2, api.CodeBadArgument), "own workflows")
}
