// Package retry is the one way in which code outside a workflow waits and tries again.
package retry

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// A Pace is the pauses between tries. It serves one call of [Pace.While] at a time.
type Pace struct {
	pauses backoff.BackOff
	tries  uint // zero for any number
}

// Every has pauses of one length.
func Every(pause time.Duration) Pace { return Pace{pauses: backoff.NewConstantBackOff(pause)} }

// Doubling has pauses that double from first up to longest.
func Doubling(first, longest time.Duration) Pace {
	return Pace{pauses: &backoff.ExponentialBackOff{InitialInterval: first, Multiplier: 2, MaxInterval: longest}}
}

// By asks next for each pause.
func By(next func() time.Duration) Pace { return Pace{pauses: asked(next)} }

type asked func() time.Duration

func (a asked) NextBackOff() time.Duration { return a() }
func (asked) Reset()                       {}

// AtMost limits the tries, the first among them.
func (p Pace) AtMost(tries uint) Pace { return Pace{p.pauses, tries} }

var errAgain = errors.New("try again")

// While calls try at once, and after a pause each time that it returns true. The outcome
// of the last try is the caller's to keep, also when the tries run out: While returns
// only the error of ctx, if that ends first.
func (p Pace) While(ctx context.Context, try func() (again bool)) error {
	_, err := backoff.Retry(ctx, func() (_ struct{}, err error) {
		if try() {
			err = errAgain
		}
		return
	}, backoff.WithBackOff(p.pauses), backoff.WithMaxTries(p.tries), backoff.WithMaxElapsedTime(0)) // Its default is 15 minutes.
	if err == nil || errors.Is(err, errAgain) {
		return nil
	}
	return ctx.Err()
}

// Pause reports whether d passed before ctx ended.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
