// Package taskstate asks one run of a task's workflow for its state.
package taskstate

import (
	"cmp"
	"context"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/retry"
)

const poll = 50 * time.Millisecond

// Get returns the state of a task's run.
func Get(ctx context.Context, c client.Client, run api.Run) (s api.State, err error) {
	answer, err := c.QueryWorkflow(ctx, run.ID, run.RunID, api.StateQuery)
	if err == nil {
		err = answer.Get(&s)
	}
	return s, err
}

// Await asks for a task's state until it satisfies until, or ctx ends.
func Await(ctx context.Context, c client.Client, run api.Run, until func(*api.State) bool) (s api.State, err error) {
	stopped := retry.Every(poll).While(ctx, func() bool {
		s, err = Get(ctx, c, run)
		return err == nil && !until(&s)
	})
	return s, cmp.Or(stopped, err)
}
