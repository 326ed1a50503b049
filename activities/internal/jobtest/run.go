package jobtest

import (
	"context"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"

	"github.com/baton/baton/activities/internal/step"
	"github.com/baton/baton/api"
)

// Try runs one attempt of an activity in the SDK's test environment. As on a worker, its
// input and result pass through JSON, and its error is classified.
func Try[In, Out any](w *Worker, fn func(context.Context, In) (Out, error), in In) (out Out, _ error) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(w.Logger))
	env := suite.NewTestActivityEnvironment()
	env.RegisterActivityWithOptions(step.Wrap(w.Waits, fn), activity.RegisterOptions{Name: "Job"})
	result, err := env.ExecuteActivity("Job", in)
	if err == nil {
		err = result.Get(&out)
	}
	return out, err
}

// Run is [Try] for an attempt that must succeed.
func Run[In, Out any](w *Worker, fn func(context.Context, In) (Out, error), in In) Out {
	w.t.Helper()
	out, err := Try(w, fn, in)
	require.NoError(w.t, err)
	return out
}

// Refused requires an error of [Try] to have a code and to be final, and returns its message.
func Refused(t *testing.T, err error, code api.Code) string {
	t.Helper()
	var failure *temporal.ApplicationError
	require.ErrorAs(t, err, &failure)
	require.Equal(t, string(code), failure.Type(), failure.Message())
	require.True(t, failure.NonRetryable(), "it would be tried again")
	return failure.Message()
}

// Answer returns v as a client returns the answer to a query.
func Answer(v any) converter.EncodedValue {
	return client.NewValue(lo.Must(converter.GetDefaultDataConverter().ToPayloads(v)))
}
