package policy

import (
	"time"

	"github.com/baton/baton/api"
)

const (
	// maxRetries follow a passing fault, with waits that double from firstBackoff:
	// about eight and a half minutes in all.
	maxRetries   = 8
	firstBackoff = 2 * time.Second
	// maxLosses is high because a lost worker is seldom the task's fault: a laptop
	// sleeps often. It is finite because an agent can be what kills its worker.
	maxLosses = 100
)

// Attempts counts what has gone wrong in one turn.
type Attempts struct {
	faults, losses int
	calls          int64
}

// Judge says what follows an attempt that did not finish its turn: an error that
// ends the task, or else how long to wait before the next attempt.
func (a *Attempts) Judge(r api.TurnResult) (time.Duration, *api.Error) {
	if r.Used.Calls > a.calls {
		// The provider has answered since the last fault, so this is a new one.
		a.calls, a.faults = r.Used.Calls, 0
	}
	switch {
	case r.Stop == api.StopHandedBack && r.Error != nil:
		return firstBackoff, nil // or the same worker would take it again at once
	case r.Stop == api.StopHandedBack:
		return 0, nil
	case r.Stop == api.StopInterrupted:
		if a.losses++; a.losses > maxLosses {
			return 0, api.Errorf(api.CodeWorkerLost, "the worker was lost %d times in one turn; see whether this agent exhausts its machine", a.losses)
		}
		return 0, nil
	case passing(r.Error.Code) && a.faults < maxRetries:
		a.faults++
		return firstBackoff << (a.faults - 1), nil
	}
	return 0, r.Error
}

func passing(code api.Code) bool {
	return code == api.CodeProviderError || code == api.CodeInternal || code == api.CodeBusy
}
