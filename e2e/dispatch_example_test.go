package e2e

import (
	"os"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func (w *world) copyExample(name string) {
	w.t.Helper()
	require.NoError(w.t, os.CopyFS(w.path(".baton"), os.DirFS("../examples/"+name+"/.baton")))
}

func TestExamplePlanner(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.copyExample("planner")
	world.role("rival", "mark offered", "dispatch: {trigger: has_open_issues, label: leaf, max: 5}")
	world.issue("add", "Write the manual", "--label", "epic", "--body", "Two pages:\n- Installing\n- Using \"C:\\new\"").ok()
	w := team{world, world.boardClient()}

	w.awaitIssue(1, api.IssueCompleted)

	leaves := w.issues("--label", "leaf")
	require.Equal(t, []string{"Installing", `Using "C:\new"`}, lo.Map(leaves, func(i api.Issue, _ int) string { return i.Title }))
	assert.Equal(t, "# Installing", w.branchFile(leaves[0].Branch, "notes/2.md"))
	assert.Equal(t, `# Using "C:\new"`, w.branchFile(leaves[1].Branch, "notes/3.md"))
	implementors := lo.FlatMap(w.tasks(), func(task api.Task, _ int) []api.Task { return w.show(task.ID).Children })
	require.Len(t, implementors, 2)
	for _, task := range implementors {
		assert.Equal(t, api.TaskGrant{Backend: "command", Tools: []string{"create_pr", "work_issues"}, Budget: 8, Priority: 10}, task.Grant)
	}
	assert.Empty(t, w.marked("offered"))
}

func TestExamplePullQueue(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.copyExample("pull-queue")
	world.issue("add", "Greet the user", "--role", "dev").ok()
	world.issue("add", "Say goodbye", "--role", "dev", "--depends-on", "1").ok()
	w := team{world, world.boardClient()}

	issue := w.awaitIssue(2, api.IssueCompleted)

	assert.Equal(t, []string{"README.md", "changes/1.md", "changes/2.md", "work/1.md", "work/2.md"}, w.branchFiles(issue.Branch))
	require.NotEmpty(t, issue.Comments)
	assert.Equal(t, "rev", issue.Comments[0].Author)
	assert.Contains(t, issue.Comments[0].Text, "changes/2.md")
}
