package daemon

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
)

func TestOnlyAQueryOfABusyWorkflowIsAskedAgainPromptly(t *testing.T) {
	t.Parallel()
	const query, signal = workflowservice.WorkflowService_QueryWorkflow_FullMethodName, workflowservice.WorkflowService_SignalWorkflowExecution_FullMethodName
	const busy, overloaded = enums.RESOURCE_EXHAUSTED_CAUSE_BUSY_WORKFLOW, enums.RESOURCE_EXHAUSTED_CAUSE_RPS_LIMIT
	for name, c := range map[string]struct {
		method          string
		cause           enums.ResourceExhaustedCause
		refusals, tries int
		within          time.Duration
	}{
		"busy for a moment":    {query, busy, 2, 3, 10 * time.Millisecond},
		"busy for long":        {query, busy, 1000, promptQueries, 1100 * time.Millisecond},
		"an overloaded server": {query, overloaded, 2, 1, 0},
		"another call":         {signal, busy, 2, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tries, began := 0, time.Now()
				refusal := serviceerror.ToStatus(&serviceerror.ResourceExhausted{Cause: c.cause}).Err()
				err := askAgainPromptly(t.Context(), c.method, nil, nil, nil, func(context.Context, string, any, any, *grpc.ClientConn, ...grpc.CallOption) error {
					if tries++; tries <= c.refusals {
						return refusal
					}
					return nil
				})
				assert.Equal(t, c.tries, tries)
				assert.LessOrEqual(t, time.Since(began), c.within)
				if tries <= c.refusals {
					assert.Equal(t, refusal, err, "the SDK goes on from here")
				} else {
					assert.NoError(t, err)
				}
			})
		})
	}
}
