package activities

import (
	"context"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/backends"
)

// This file is which work a worker takes, and which it leaves to others.

// draining reports whether the activity's worker is shutting down.
func draining(ctx context.Context) bool {
	select {
	case <-activity.GetWorkerStopChannel(ctx):
		return true
	default:
		return false
	}
}

// CheckBackend implements [tools.Host].
func (t *attempt) CheckBackend(role api.Role) error {
	if t.opts.Cluster || role.Grant.Backend == "" {
		return nil
	}
	_, err := backends.Of(t.programs.Backends, role)
	return err
}

// decline returns why this worker should not begin a turn that it was given.
func (a *Activities) decline(backend string) *api.Error {
	if a.agents.Leaves(backend) {
		return api.Errorf(api.CodeAgentMissing, "a worker has just lost the program of backend %s", backend)
	}
	return nil
}

// inSlot makes an activity other than a turn count towards MaxAgents.
func inSlot[In, Out any](a *Activities, fn func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (out Out, _ error) {
		if !a.slots.TryAcquire(1) {
			return out, temporal.NewApplicationErrorWithOptions(fmt.Sprintf("all %d agent slots of a worker were in use", a.opts.MaxAgents), "",
				temporal.ApplicationErrorOptions{NextRetryDelay: time.Millisecond, Category: temporal.ApplicationErrorCategoryBenign})
		}
		defer a.slots.Release(1)
		return fn(ctx, in)
	}
}
