package api_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"

	"github.com/baton/baton/api"
)

// The words are those of the server and the SDK in go.mod.
func TestALimitOfTemporalsHasACodeAndARemedy(t *testing.T) {
	t.Parallel()
	busy := func(words string) error {
		return serviceerror.NewResourceExhausted(enums.RESOURCE_EXHAUSTED_CAUSE_CONCURRENT_LIMIT, words)
	}
	for code, errs := range map[api.Code][]error{
		api.CodeHistoryLimit: {
			serviceerror.NewFailedPrecondition("The limit on the total number of distinct updates in this workflow has been reached (2000)."),
			serviceerror.NewInvalidArgument("exceeded workflow execution limit for signal events"),
			serviceerror.NewInvalidArgument("Workflow history size exceeds limit."),
			serviceerror.NewInvalidArgument("Workflow history count exceeds limit."),
			serviceerror.NewInvalidArgument("Workflow mutable state size exceeds limit."),
		},
		api.CodeTooLarge: {
			serviceerror.NewInvalidArgument("Blob data size exceeds limit."),
			serviceerror.NewInvalidArgument("WorkflowId length exceeds limit."),
			serviceerror.NewInvalidArgument("Complete result exceeds size limit."),
			serviceerror.NewInvalidArgument("[TMPRL1103] Attempted to upload payloads with size that exceeded the error limit."),
			busy("grpc: received message larger than max (5000000 vs. 4194304)"),
		},
		api.CodeBusy: {busy("namespace rate limit exceeded"), busy("limit on number of concurrent in-flight updates has been reached (10)")},
	} {
		for _, err := range errs {
			err = fmt.Errorf("nudge task a: %w", err)
			coded := api.AsError(err)
			assert.Equal(t, code, coded.Code, err)
			assert.Greater(t, len(coded.Message), len(err.Error())+20, "a remedy")
			assert.Equal(t, coded, api.AsError(coded), "only once")
		}
	}
	assert.Equal(t, api.CodeInternal, api.AsError(errors.New("the disk is full")).Code)
	assert.Equal(t, api.CodeAgentFailed, api.AsError(api.Errorf(api.CodeAgentFailed, "it said: size exceeds limit")).Code)
}
