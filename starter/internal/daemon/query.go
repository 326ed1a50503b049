package daemon

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/baton/baton/internal/retry"
)

// promptQueries is how many tries a query gets in its first second.
const promptQueries = 16

// askAgainPromptly repeats a query that has only met a workflow task.
func askAgainPromptly(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) (err error) {
	if method != workflowservice.WorkflowService_QueryWorkflow_FullMethodName {
		return invoke(ctx, method, req, reply, cc, opts...)
	}
	replays := 3 // Each is of a whole history, and a fault of the workflow's own would fail them all.
	stopped := retry.Doubling(2*time.Millisecond, 100*time.Millisecond).AtMost(promptQueries).While(ctx, func() bool {
		err = invoke(ctx, method, req, reply, cc, opts...)
		refusal := serviceerror.FromStatus(status.Convert(err))
		if failedToReplay(refusal) {
			replays--
			return replays > 0
		}
		return turnedAway(refusal)
	})
	if stopped != nil {
		return status.FromContextError(stopped).Err()
	}
	return err
}

// turnedAway reports the server's answer to a second query during one workflow task. That task is over
// in milliseconds, but the SDK would pause for a second or more. A server that let more queries wait
// would get all their answers in one message, which may be too large.
func turnedAway(err error) bool {
	refusal, ok := errors.AsType[*serviceerror.ResourceExhausted](err)
	return ok && refusal.Cause == enums.RESOURCE_EXHAUSTED_CAUSE_BUSY_WORKFLOW
}

// failedToReplay reports the SDK's code for a workflow that is not deterministic. For a query the server reads
// which workflow task was the last, and then the history. If one with an Update ends in between, the
// worker replays it without that Update, and so gives this answer for a workflow that is sound.
func failedToReplay(err error) bool {
	failure, ok := errors.AsType[*serviceerror.QueryFailed](err)
	return ok && strings.Contains(failure.Message, "[TMPRL1100]")
}
