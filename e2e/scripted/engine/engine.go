// Package engine stands in for Temporal's client in a package's own tests, which start no
// server. It keeps runs in memory and executes none: a test scripts what they answer.
package engine

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"sync"

	"github.com/samber/lo"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
)

// Client has the calls that the tests need. Any other panics.
type Client struct {
	client.Client
	// Answer replies to a Query or an Update, by its name.
	Answer func(name string, args ...any) (any, error)
	// Refusal, if set, is the error of each start.
	Refusal error

	mu   sync.Mutex
	runs []*Run
}

// A Run is the only run of a workflow.
type Run struct {
	ID, Type   string
	Input      any
	Closed     bool
	Unlisted   bool // by the index
	Attributes map[string]string
	History    []*historypb.HistoryEvent
}

// Add makes runs exist.
func (c *Client) Add(runs ...*Run) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.runs = append(c.runs, runs...)
}

// Runs returns those that were added or started, in that order.
func (c *Client) Runs() []*Run {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.runs)
}

func (c *Client) find(id string) (*Run, bool) {
	return lo.Find(c.Runs(), func(r *Run) bool { return r.ID == id })
}

func (r *Run) info() *workflowpb.WorkflowExecutionInfo {
	return &workflowpb.WorkflowExecutionInfo{
		Execution: &commonpb.WorkflowExecution{WorkflowId: r.ID, RunId: "run of " + r.ID}, Type: &commonpb.WorkflowType{Name: r.Type},
		Status: lo.Ternary(r.Closed, enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED, enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING),
		SearchAttributes: &commonpb.SearchAttributes{IndexedFields: lo.MapValues(r.Attributes, func(value, _ string) *commonpb.Payload {
			return lo.Must(converter.GetDefaultDataConverter().ToPayload(value))
		})},
	}
}

// ExecuteWorkflow adds a run, unless the policy for a used ID forbids it. It returns no handle.
func (c *Client) ExecuteWorkflow(_ context.Context, o client.StartWorkflowOptions, workflow any, args ...any) (client.WorkflowRun, error) {
	earlier, used := c.find(o.ID)
	switch {
	case c.Refusal != nil:
		return nil, c.Refusal
	case !used || earlier.Closed && o.WorkflowIDReusePolicy != enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE:
		attributes := lo.MapEntries(o.TypedSearchAttributes.GetUntypedValues(), func(key temporal.SearchAttributeKey, value any) (string, string) {
			return key.GetName(), value.(string)
		})
		c.Add(&Run{ID: o.ID, Type: workflow.(string), Input: args[0], Attributes: attributes})
	case o.WorkflowExecutionErrorWhenAlreadyStarted:
		return nil, serviceerror.NewWorkflowExecutionAlreadyStarted("it has been started", "", "")
	}
	return nil, nil
}

// DescribeWorkflowExecution finds a run, listed or not.
func (c *Client) DescribeWorkflowExecution(_ context.Context, id, _ string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	if r, found := c.find(id); found {
		return &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExecutionInfo: r.info()}, nil
	}
	return nil, serviceerror.NewNotFound("there is no workflow " + id)
}

// ListWorkflow ignores the query, and puts one run on a page.
func (c *Client) ListWorkflow(_ context.Context, req *workflowservice.ListWorkflowExecutionsRequest) (*workflowservice.ListWorkflowExecutionsResponse, error) {
	listed := lo.Reject(c.Runs(), func(r *Run, _ int) bool { return r.Unlisted })
	page := &workflowservice.ListWorkflowExecutionsResponse{}
	if i, _ := strconv.Atoi(string(req.GetNextPageToken())); i < len(listed) {
		page.Executions, page.NextPageToken = append(page.Executions, listed[i].info()), []byte(strconv.Itoa(i+1))
	}
	return page, nil
}

// GetWorkflowHistory returns the History of a run that exists.
func (c *Client) GetWorkflowHistory(_ context.Context, id, _ string, _ bool, _ enumspb.HistoryEventFilterType) client.HistoryEventIterator {
	return new(events(lo.Must(c.find(id)).History))
}

type events []*historypb.HistoryEvent

func (e *events) HasNext() bool { return len(*e) > 0 }
func (e *events) Next() (next *historypb.HistoryEvent, _ error) {
	next, *e = (*e)[0], (*e)[1:]
	return next, nil
}

// QueryWorkflow asks Answer.
func (c *Client) QueryWorkflow(_ context.Context, _, _, name string, args ...any) (converter.EncodedValue, error) {
	answer, err := c.Answer(name, args...)
	return value{answer}, err
}

// SignalWorkflow tells Answer.
func (c *Client) SignalWorkflow(_ context.Context, _, _, name string, arg any) error {
	_, err := c.Answer(name, arg)
	return err
}

// SignalWithStartWorkflow adds a run if there is none, and tells Answer.
func (c *Client) SignalWithStartWorkflow(ctx context.Context, id, name string, arg any, o client.StartWorkflowOptions, workflow any, args ...any) (client.WorkflowRun, error) {
	o.ID = id
	if _, err := c.ExecuteWorkflow(ctx, o, workflow, args...); err != nil {
		return nil, err
	}
	return nil, c.SignalWorkflow(ctx, id, "", name, arg)
}

// UpdateWorkflow asks Answer.
func (c *Client) UpdateWorkflow(_ context.Context, o client.UpdateWorkflowOptions) (client.WorkflowUpdateHandle, error) {
	answer, err := c.Answer(o.UpdateName, o.Args...)
	return update{answer: value{answer}}, err
}

type value struct{ any }

func (v value) HasValue() bool    { return v.any != nil }
func (v value) Get(out any) error { return json.Unmarshal(lo.Must(json.Marshal(v.any)), out) }

type update struct {
	client.WorkflowUpdateHandle
	answer value
}

func (u update) Get(_ context.Context, out any) error { return u.answer.Get(out) }
