package tools

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
)

func TestOnlyACallThatTheEngineLeftUnansweredEndsTheAttempt(t *testing.T) {
	t.Parallel()
	abandons := func(ctx context.Context, err error) (abandoned bool) {
		failing := define("try", "", func(context.Context, struct{}) (any, error) { return nil, fmt.Errorf("try: %w", err) })
		_, got := orAbandon(failing, func() { abandoned = true }).Call(ctx, nil)
		assert.ErrorIs(t, got, err)
		return abandoned
	}
	late := serviceerror.NewDeadlineExceeded("late")
	for _, err := range []error{late, serviceerror.NewUnavailable("away"), client.NewWorkflowUpdateServiceTimeoutOrCanceledError(late)} {
		assert.True(t, abandons(t.Context(), err), err)
	}
	assert.False(t, abandons(t.Context(), api.Errorf(api.CodeMaxTasks, "no more")), "a refusal")
	assert.False(t, abandons(t.Context(), context.DeadlineExceeded), "a slow forge")

	hungUp, hangUp := context.WithCancel(t.Context())
	hangUp()
	assert.False(t, abandons(hungUp, serviceerror.NewCanceled("gone")), "the agent stopped waiting")
}
