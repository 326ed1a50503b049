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

func TestOnlyAQueryThatMetAWorkflowTaskIsAskedAgainPromptly(t *testing.T) {
	t.Parallel()
	const query, signal = workflowservice.WorkflowService_QueryWorkflow_FullMethodName, workflowservice.WorkflowService_SignalWorkflowExecution_FullMethodName
	busy := &serviceerror.ResourceExhausted{Cause: enums.RESOURCE_EXHAUSTED_CAUSE_BUSY_WORKFLOW}
	overloaded := &serviceerror.ResourceExhausted{Cause: enums.RESOURCE_EXHAUSTED_CAUSE_RPS_LIMIT}
	unreplayed := serviceerror.NewQueryFailed("[TMPRL1100] lookup failed for scheduledEventID to activityID")
	for name, c := range map[string]struct {
		method          string
		refusal         error
		refusals, tries int
		within          time.Duration
	}{
		"busy for a moment":        {query, busy, 2, 3, 10 * time.Millisecond},
		"busy for long":            {query, busy, 1000, promptQueries, 1100 * time.Millisecond},
		"an overloaded server":     {query, overloaded, 2, 1, 0},
		"a replay that fails once": {query, unreplayed, 1, 2, 10 * time.Millisecond},
		"one that always fails":    {query, unreplayed, 1000, 3, 10 * time.Millisecond},
		"a handler's refusal":      {query, serviceerror.NewQueryFailed("no"), 2, 1, 0},
		"another call":             {signal, busy, 2, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tries, began := 0, time.Now()
				refusal := serviceerror.ToStatus(c.refusal).Err()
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
