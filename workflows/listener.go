package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/baton/baton/api"
)

// runListener is the Listener workflow. It fixes the time of a firing, so that a
// repeat of the activity is the same firing. The tasks are not its children: they
// outlive it, and the board knows which are still running.
func runListener(ctx workflow.Context, l api.Listener) (api.Fired, error) {
	fired, err := call[api.Fired](ctx, api.FireActivity, api.Firing{Listener: l, At: workflow.Now(ctx)})
	if err != nil {
		return fired, rejection(err)
	}
	return fired, nil
}
