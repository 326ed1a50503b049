package starter

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/retry"
)

// longPoll bounds one request for a workflow's end. The server answers "not yet"
// well before it.
const longPoll = 65 * time.Second

// A glance reads every task of a tree, and must not take the workers' time from a large
// one. So it is followed by a rest for each of them.
const (
	restPerTask = 25 * time.Millisecond
	longestRest = 10 * time.Second
)

// Wait returns a task once it has ended. It outlasts a crash of the engine, and
// starts it again; after `baton down` it fails with no-engine.
//
// Meanwhile watch, unless it is nil, is given the tree with clipped texts: a few
// times a second at first, and less often later or for a large tree. Calls do not
// overlap.
func (c *Client) Wait(ctx context.Context, id string, watch func(api.Task)) (task api.Task, err error) {
	err = c.persist(ctx, func(conn *connection) error {
		err := conn.follow(ctx, id, func(ctx context.Context) error {
			if watch == nil {
				return nil
			}
			// A glance that fails is no reason to stop waiting.
			if glance, err := conn.Task(ctx, id, api.PreviewBytes); err == nil {
				watch(glance)
				retry.Pause(ctx, min(time.Duration(len(api.Flatten(glance.Children...)))*restPerTask, longestRest))
			} else if ctx.Err() == nil && !lost(err) {
				c.warn(err.Error())
			}
			return nil
		})
		if err == nil {
			task, err = conn.Task(ctx, id, 0)
		}
		if err == nil {
			c.unpackKept(ctx, &task)
			err = c.takeBranch(ctx, conn, task)
		}
		return err
	})
	return task, err
}

// follow returns when a task has ended, or with the first error of look, which
// it calls now and then until that moment. It does not wait for a call of look
// to finish by itself, so a slow one does not delay the news.
func (conn *connection) follow(ctx context.Context, id string, look func(context.Context) error) error {
	ctx, stop := context.WithCancel(ctx)
	var looking sync.WaitGroup
	var lookErr error
	looking.Go(func() {
		for began := time.Now(); retry.Pause(ctx, pace(time.Since(began))); {
			if err := look(ctx); err != nil && ctx.Err() == nil {
				lookErr = err
				stop()
			}
		}
	})
	err := conn.awaitEnd(ctx, id)
	stop()
	looking.Wait()
	if lookErr != nil {
		return lookErr
	}
	return err
}

// pace is the pause between two looks at a task that has been watched so long.
func pace(watched time.Duration) time.Duration {
	return min(max(watched/60, 250*time.Millisecond), 2*time.Second)
}

func (conn *connection) awaitEnd(ctx context.Context, id string) (err error) {
	began := time.Now()
	stopped := retry.By(func() time.Duration { return pace(time.Since(began)) }).While(ctx, func() bool {
		var run *workflowpb.WorkflowExecutionInfo
		if run, err = conn.latestRun(ctx, id); run != nil {
			err = conn.awaitClose(ctx, id)
		}
		// A child may have yet to start, or to start again after its root was retried.
		var s api.State
		if err == nil {
			s, err = conn.State(ctx, id)
		}
		return err == nil && s.Outcome == nil
	})
	return cmp.Or(stopped, err)
}

// latestRun returns the latest run of a task's workflow, or nil if id names
// none. It needs no worker.
func (conn *connection) latestRun(ctx context.Context, id string) (run *workflowpb.WorkflowExecutionInfo, err error) {
	described, err := conn.Client.DescribeWorkflowExecution(ctx, id, "")
	if is[*serviceerror.NotFound](err) || is[*serviceerror.InvalidArgument](err) {
		err = nil
	}
	if info := described.GetWorkflowExecutionInfo(); info.GetType().GetName() == api.TaskWorkflow {
		run = info
	}
	return run, err
}

// awaitClose long-polls for the end of a workflow's last run. It calls the
// service itself, because the SDK would retry a dead address for a minute.
func (conn *connection) awaitClose(ctx context.Context, id string) error {
	req := &workflowservice.GetWorkflowExecutionHistoryRequest{
		Namespace:              conn.info.Namespace,
		Execution:              &commonpb.WorkflowExecution{WorkflowId: id},
		WaitNewEvent:           true,
		HistoryEventFilterType: enumspb.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT,
		SkipArchival:           true,
	}
	for {
		pollCtx, cancel := context.WithTimeout(ctx, longPoll)
		page, err := conn.Client.WorkflowService().GetWorkflowExecutionHistory(pollCtx, req)
		cancel()
		if is[*serviceerror.ResourceExhausted](err) && retry.Pause(ctx, time.Second) {
			continue
		} else if err != nil {
			return fmt.Errorf("wait for task %s: %w", id, err)
		}
		req.NextPageToken = page.GetNextPageToken()
		for _, event := range page.GetHistory().GetEvents() {
			next := event.GetWorkflowExecutionContinuedAsNewEventAttributes()
			if next == nil {
				return nil
			}
			req.Execution.RunId, req.NextPageToken = next.GetNewExecutionRunId(), nil
		}
	}
}
