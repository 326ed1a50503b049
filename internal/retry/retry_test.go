package retry

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWhile(t *testing.T) {
	t.Parallel()
	const never = 24 * 60
	for name, c := range map[string]struct {
		pace           Pace
		failures       int
		timeout        time.Duration
		minutesOfTries []int
		err            error
	}{
		"a success waits for nothing":     {Every(time.Minute), 0, time.Hour, []int{0}, nil},
		"pauses double up to the longest": {Doubling(time.Minute, 5*time.Minute), 5, time.Hour, []int{0, 1, 3, 7, 12, 17}, nil},
		"there is no hidden deadline":     {Every(time.Hour), 2, 3 * time.Hour, []int{0, 60, 120}, nil},
		"the tries run out":               {Every(time.Minute).AtMost(3), never, time.Hour, []int{0, 1, 2}, nil},
		"the context ends a pause":        {By(func() time.Duration { return 40 * time.Minute }), never, time.Hour, []int{0, 40}, context.DeadlineExceeded},
		"an ended context gets one try":   {Every(time.Minute), never, 0, []int{0}, context.DeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeoutCause(t.Context(), c.timeout, errors.New("a cause"))
				defer cancel()
				var minutes []int
				began := time.Now()
				err := c.pace.While(ctx, func() bool {
					minutes = append(minutes, int(time.Since(began).Minutes()))
					return len(minutes) <= c.failures
				})
				assert.Equal(t, c.err, err)
				assert.Equal(t, c.minutesOfTries, minutes)
				assert.LessOrEqual(t, time.Since(began), c.timeout)
			})
		})
	}
}
