package starter

import (
	"context"

	"github.com/samber/lo"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/baton/baton/internal/tree"
	"github.com/baton/baton/starter/internal/daemon"
	"github.com/baton/baton/worker/config"
)

// Outline is what the engine's index knows of a task.
type Outline struct{ ID, Parent, Role, Title string }

// Recent returns a project's latest roots, and then its latest other tasks, a few
// hundred of each. It starts no engine and needs no worker, so it suits a shell's completion.
func Recent(ctx context.Context, home config.Home, project string) (tasks []Outline, err error) {
	c, _, err := daemon.Connect(ctx, home, daemon.ConnectOptions{})
	if err != nil {
		return nil, err
	}
	defer c.Close()
	client, err := Connect(home, Options{NoStart: true})
	if err != nil {
		return nil, err
	}
	defer func() { _ = client.Close() }()
	if project, err = client.knownAs(ctx, project); err != nil {
		return nil, err
	}
	for _, query := range []string{rootsQuery(project), tasksQuery(project, "ParentWorkflowId IS NOT NULL")} {
		page, err := c.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: query, PageSize: 3 * listPageSize})
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, lo.FilterMap(page.GetExecutions(), func(run *workflowpb.WorkflowExecutionInfo, _ int) (Outline, bool) {
			t, _ := tree.Outline(run)
			return Outline{t.ID, run.GetParentExecution().GetWorkflowId(), t.Role, t.Title}, t.Project == project
		})...)
	}
	return lo.UniqBy(tasks, func(t Outline) string { return t.ID }), nil
}
