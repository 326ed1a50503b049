package daemon

import (
	"context"
	"errors"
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

// askAgainPromptly spares a query the SDK's pause of a second or more. While a workflow task is
// under way the server keeps one query waiting and turns any other away, but the task is over in
// milliseconds. To let more wait would put all their answers in one message, which may be too large.
func askAgainPromptly(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) (err error) {
	if method != workflowservice.WorkflowService_QueryWorkflow_FullMethodName {
		return invoke(ctx, method, req, reply, cc, opts...)
	}
	stopped := retry.Doubling(2*time.Millisecond, 100*time.Millisecond).AtMost(promptQueries).While(ctx, func() bool {
		err = invoke(ctx, method, req, reply, cc, opts...)
		refusal, ok := errors.AsType[*serviceerror.ResourceExhausted](serviceerror.FromStatus(status.Convert(err)))
		return ok && refusal.Cause == enums.RESOURCE_EXHAUSTED_CAUSE_BUSY_WORKFLOW
	})
	if stopped != nil {
		return status.FromContextError(stopped).Err()
	}
	return err
}
