package worker

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/api/serviceerror"
)

func TestStartUpWaitsOnlyForAnUnavailableCluster(t *testing.T) {
	t.Parallel()
	away, denied := serviceerror.NewUnavailable("no database"), serviceerror.NewPermissionDenied("no", "")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	replying := func(replies ...error) func() error {
		return func() (err error) {
			err, replies = replies[0], replies[1:]
			return err
		}
	}
	assert.NoError(t, patiently(t.Context(), replying(away, away, nil)))
	assert.Equal(t, denied, patiently(t.Context(), replying(denied)))
	assert.Equal(t, away, patiently(ended, replying(away, context.Canceled)))
}
