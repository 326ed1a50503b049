package tree

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted/capped"
	"github.com/baton/baton/internal/store"
)

// oneWorkflow is a server with a single running workflow.
type oneWorkflow struct {
	client.Client
	kind     string
	state    api.State
	queryErr error
}

func (w oneWorkflow) DescribeWorkflowExecution(_ context.Context, id, _ string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	if id != w.state.ID {
		return nil, serviceerror.NewNotFound(id)
	}
	return &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExecutionInfo: &workflowpb.WorkflowExecutionInfo{
		Execution: &commonpb.WorkflowExecution{WorkflowId: id},
		Type:      &commonpb.WorkflowType{Name: w.kind},
		Status:    enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING,
	}}, nil
}

func (w oneWorkflow) QueryWorkflow(context.Context, string, string, string, ...any) (converter.EncodedValue, error) {
	if w.queryErr != nil {
		return nil, w.queryErr
	}
	payloads, err := converter.GetDefaultDataConverter().ToPayloads(w.state)
	return client.NewValue(payloads), err
}

func TestReader(t *testing.T) {
	t.Parallel()
	capped.Run(t, func() { readTree(t) })
}

func readTree(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	blobs, err := store.Open(dir)
	require.NoError(t, err)
	long := strings.Repeat("x", 5000)
	text, err := blobs.PutText(ctx, long)
	require.NoError(t, err)
	output, err := blobs.PutText(ctx, `"`+long+`"`)
	require.NoError(t, err)

	// More ended children than there are places to read them, each with a child.
	root := api.State{Spec: api.Spec{ID: "v1.2-fix"}, Status: api.StatusWaiting}
	for i := range 3 * maxReads {
		record, err := blobs.PutJSON(ctx, api.State{
			Spec:     api.Spec{ID: root.ID + api.ChildSuffix(i, "dev")},
			Used:     api.Usage{Tokens: 10},
			Output:   output,
			Children: []api.Node{{Role: "qa", Outcome: &api.Outcome{Status: api.StatusBlocked}}},
		})
		require.NoError(t, err)
		root.Children = append(root.Children, api.Node{Role: "dev", Started: true, Outcome: &api.Outcome{Status: api.StatusDone, Text: text, Record: record}})
	}
	root.Children = append(root.Children, api.Node{Role: "Late Role", Started: true})
	r := Reader{Client: oneWorkflow{kind: api.TaskWorkflow, state: root}, Store: blobs}

	task, err := r.Task(ctx, root.ID, 0)
	require.NoError(t, err)
	require.Len(t, task.Children, 25)
	assert.Equal(t, int64(240), task.Usage.Tokens)
	assert.Equal(t, "v1.2-fix.24-dev", task.Children[23].ID)
	assert.Equal(t, long, task.Children[23].Text)
	assert.Len(t, task.Children[23].Output, len(long)+2)

	for _, limit := range []int{50, 1000} {
		task, err = r.Task(ctx, "v1.2-fix.1-dev", limit)
		require.NoError(t, err)
		assert.Len(t, task.Text, limit)
		assert.Nil(t, task.Output)
	}

	// Whatever is not shown is not read, so it may as well be missing.
	require.NoError(t, os.Remove(filepath.Join(dir, "blobs", output.Ref)))
	require.NoError(t, os.Truncate(filepath.Join(dir, "blobs", text.Ref), capped.MemoryMiB<<20))
	task, err = r.Task(ctx, root.ID, 1000)
	require.NoError(t, err)
	assert.Equal(t, api.Clip(long, 1000), task.Children[23].Text)
	require.NoError(t, os.Remove(filepath.Join(dir, "blobs", text.Ref)))
	task, err = r.Task(Briefly(ctx), root.ID, 0)
	require.NoError(t, err)
	assert.Equal(t, text.Preview, task.Children[23].Text)
	task, err = r.Task(Briefly(ctx), "v1.2-fix.1-dev", 1000)
	require.NoError(t, err)
	assert.Equal(t, text.Preview, task.Text)

	for id, want := range map[string]api.Status{"v1.2-fix.25-late_role": api.StatusPending, "v1.2-fix.3-dev.1-qa": api.StatusBlocked} {
		task, err = r.Task(ctx, id, 0)
		require.NoError(t, err)
		assert.Equal(t, want, task.Status, id)
	}
	for _, id := range []string{"v1", "v1.2-fix.1-qa", "v1.2-fix.99-dev", "other.1-dev"} {
		_, err = r.Task(ctx, id, 0)
		assert.True(t, unknown(err), id)
		assert.ErrorContains(t, err, `"`+id+`"`)
	}
}

func TestReaderErrors(t *testing.T) {
	t.Parallel()
	s := api.State{Spec: api.Spec{ID: "a"}}
	for want, server := range map[api.Code]oneWorkflow{
		api.CodeUnknownTask: {kind: "Other", state: s},
		api.CodeNoEngine:    {kind: api.TaskWorkflow, state: s, queryErr: serviceerror.NewDeadlineExceeded("")},
	} {
		_, err := Reader{Client: server}.Task(t.Context(), "a", 0)
		require.Error(t, err)
		assert.Equal(t, want, api.AsError(err).Code)
	}
}

// busyWorkflow lets some queries time out, and adds to its history during each.
type busyWorkflow struct {
	oneWorkflow
	missed int64
}

func (w *busyWorkflow) DescribeWorkflowExecution(ctx context.Context, id, run string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	described, err := w.oneWorkflow.DescribeWorkflowExecution(ctx, id, run)
	if err == nil {
		described.WorkflowExecutionInfo.HistoryLength = w.missed
	}
	return described, err
}

func (w *busyWorkflow) QueryWorkflow(ctx context.Context, id, run, query string, args ...any) (converter.EncodedValue, error) {
	if w.missed < 2 {
		w.missed++
		return nil, serviceerror.NewDeadlineExceeded("")
	}
	return w.oneWorkflow.QueryWorkflow(ctx, id, run, query, args...)
}

func TestABusyWorkerIsNotAMissingOne(t *testing.T) {
	t.Parallel()
	state := api.State{Spec: api.Spec{ID: "a"}, Status: api.StatusWaiting}
	got, err := Reader{Client: &busyWorkflow{oneWorkflow: oneWorkflow{kind: api.TaskWorkflow, state: state}}}.State(t.Context(), "a")
	require.NoError(t, err)
	assert.Equal(t, api.StatusWaiting, got.Status)
}
