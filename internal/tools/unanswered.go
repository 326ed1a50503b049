package tools

import (
	"context"
	"encoding/json"
	"errors"

	"go.temporal.io/api/serviceerror"
)

// orAbandon gives up the attempt when the engine leaves a call unanswered. Nobody
// knows whether such a call took effect, so the agent could only fail, go on without
// it, or make a twin. The turn's next attempt can repeat it and get the same answer.
func orAbandon(t tool, abandon func()) tool {
	call := t.Call
	t.Call = func(ctx context.Context, args json.RawMessage) (any, error) {
		reply, err := call(ctx, args)
		if ctx.Err() == nil && unanswered(err) {
			abandon()
		}
		return reply, err
	}
	return t
}

func unanswered(err error) bool {
	return errors.As(err, new(*serviceerror.Unavailable)) || errors.As(err, new(*serviceerror.DeadlineExceeded)) ||
		errors.As(err, new(*serviceerror.Canceled)) || errors.As(err, new(*serviceerror.WorkflowNotReady))
}
