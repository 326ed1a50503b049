package api

import (
	"fmt"
	"time"
)

// The IssueLock workflow, one for each issue from its first claim until it is
// closed. It alone decides who holds the issue.
const (
	LockWorkflow = "IssueLock" // takes a Lock

	ClaimSignal   = "claim"   // Bid
	ReleaseSignal = "release" // Bid, with a Release
	RenewSignal   = "renew"   // Bid
	CloseSignal   = "close"   // the ID of a task that is not to be cancelled
	VerdictQuery  = "verdict" // a request's ID -> *Verdict, null until there is one
)

// Lease is how long a holder that is not a task keeps an issue without renewing.
const Lease = 30 * time.Minute

// LockID returns the workflow ID of the lock of an issue on the board with that key.
func LockID(board string, issue int) string { return fmt.Sprintf("baton:lock:%s:%d", board, issue) }

// Lock is the state, and so the input, of the IssueLock workflow.
type Lock struct {
	Project string `json:"project"`
	Holding
	Since    time.Time `json:"since,omitzero"` // the grant, or its last renewal
	Closed   bool      `json:"closed,omitempty"`
	Verdicts []Verdict `json:"verdicts,omitempty"` // the latest
	// Unheard is since when the board has been out of reach, with news for it.
	Unheard time.Time `json:"unheard,omitzero"`
}

// Holding says who holds an issue. The token rises with every change of holder.
type Holding struct {
	Issue   int      `json:"issue"`
	Token   int      `json:"token"`
	Holder  Holder   `json:"holder,omitzero"`
	Release *Release `json:"release,omitempty"` // how the last holder let go
	// Lock is the sender's ID, when a lock tells its board. A project's earlier
	// board may have had an issue of the same number.
	Lock string `json:"lock,omitempty"`
}

// Bid asks a lock for a change. It succeeds only if Token is still the lock's.
type Bid struct {
	Request  string    `json:"request"`
	Holder   Holder    `json:"holder"`
	Token    int       `json:"token"`
	Deadline time.Time `json:"deadline,omitzero"` // of a claim's reserved seat
	Release  *Release  `json:"release,omitempty"`
}

// Release is how a claim ends. With nothing set the issue just returns.
type Release struct {
	// End is set when the holder's task has ended.
	End *TaskEnd `json:"end,omitempty"`
	// HandBack is set when the holder gives the issue up, with the rest.
	HandBack bool          `json:"hand_back,omitempty"`
	Reason   Text          `json:"reason,omitzero"`
	RetryIn  time.Duration `json:"retry_in,omitempty"`
	Work     Source        `json:"work,omitzero"`
	// Unchecked is set if Work has changes that are yet to pass a verify.
	Unchecked bool `json:"unchecked,omitempty"`
}

// Verdict answers a [Bid].
type Verdict struct {
	Request string `json:"request"`
	Granted bool   `json:"granted"`
	Late    bool   `json:"late,omitempty"` // the claim came after its deadline
	Holding        // after the bid
}
