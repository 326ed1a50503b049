package starter

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/samber/lo"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/activities/tree"
	"github.com/baton/baton/api"
)

const (
	listTextBytes = 1 << 10
	listReaders   = 4
	listPageSize  = 100
)

// List returns the newest root tasks of a project, or of every project if it is
// empty: at most limit of them, newest first, with texts clipped to 1 KiB.
func (c *Client) List(ctx context.Context, project string, limit int) ([]api.Task, error) {
	if limit < 1 {
		return nil, api.Errorf(api.CodeBadArgument, "the limit is a number of tasks, 1 or more, not %d", limit)
	}
	tasks := []api.Task{}
	err := c.once(ctx, func(conn *connection) error {
		req := &workflowservice.ListWorkflowExecutionsRequest{Query: rootsQuery(project), PageSize: listPageSize}
		seen := map[string]bool{}
		for {
			page, err := conn.Client.ListWorkflow(ctx, req)
			if err != nil {
				return fmt.Errorf("list tasks: %w", err)
			}
			// The server lists runs, not tasks, and in an order of its own: the
			// open ones, and then the closed ones from the last to close.
			for runs := range slices.Chunk(page.GetExecutions(), limit) {
				if closed := runs[0].GetCloseTime(); len(tasks) == limit && closed != nil && closed.AsTime().Before(tasks[limit-1].CreatedAt) {
					return nil
				}
				more, err := conn.tasks(ctx, unseen(runs, project, seen))
				if err != nil {
					return err
				}
				tasks = append(tasks, more...)
				slices.SortStableFunc(tasks, func(a, b api.Task) int { return b.CreatedAt.Compare(a.CreatedAt) })
				tasks = tasks[:min(len(tasks), limit)]
			}
			if req.NextPageToken = page.GetNextPageToken(); len(req.NextPageToken) == 0 {
				return nil
			}
		}
	})
	return tasks, err
}

// rootsQuery selects the runs of root tasks. A path with a quote, a backslash or
// a control character is left for unseen to compare: however it is escaped, the
// server passes it on to SQLite in a form that matches nothing.
func rootsQuery(project string) string {
	query := fmt.Sprintf("WorkflowType = '%s' AND ParentWorkflowId IS NULL", api.TaskWorkflow)
	if project == "" || strings.ContainsAny(project, `'"\`) || strings.ContainsFunc(project, unicode.IsControl) {
		return query
	}
	return fmt.Sprintf("%s AND %s = '%s'", query, api.AttrProject, project)
}

// unseen returns the IDs of the project's tasks among runs that are not yet in
// seen, and adds them to it.
func unseen(runs []*workflowpb.WorkflowExecutionInfo, project string, seen map[string]bool) (ids []string) {
	for _, run := range runs {
		id := run.GetExecution().GetWorkflowId()
		if !seen[id] && (project == "" || tree.Attribute(run, api.AttrProject) == project) {
			seen[id] = true
			ids = append(ids, id)
		}
	}
	return ids
}

// tasks reads tasks, without those that the server has forgotten since it listed them.
func (conn *connection) tasks(ctx context.Context, ids []string) ([]api.Task, error) {
	tasks := make([]api.Task, len(ids))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(listReaders)
	for i, id := range ids {
		group.Go(func() (err error) {
			if tasks[i], err = conn.Task(ctx, id, listTextBytes); hasCode(err, api.CodeUnknownTask) {
				return nil
			}
			return err
		})
	}
	err := group.Wait()
	return lo.Filter(tasks, func(t api.Task, _ int) bool { return t.ID != "" }), err
}
