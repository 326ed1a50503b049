package rig

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/baton/baton/api"
)

// Refused requires an activity's error to have a code and to be final, and returns its message.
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
