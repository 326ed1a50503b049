package worker

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/sdk/worker"
)

// A poller stands for one of the SDK's, as the slots see it.
type poller struct {
	worker.SlotReservationInfo
	queue  string
	permit chan *worker.SlotPermit
}

func (p poller) TaskQueue() string { return p.queue }

type held struct {
	worker.SlotReleaseInfo
	permit *worker.SlotPermit
}

func (h held) Permit() *worker.SlotPermit { return h.permit }

func reserve(ctx context.Context, s *slots, queue string) poller {
	p := poller{queue: queue, permit: make(chan *worker.SlotPermit, 1)}
	go func() {
		if permit, err := s.ReserveSlot(ctx, p); err == nil {
			p.permit <- permit
		}
	}()
	synctest.Wait()
	return p
}

func (p poller) polls() bool {
	synctest.Wait()
	return len(p.permit) > 0
}

func byName(backlog bool) func([]string) (string, bool) {
	return func(queues []string) (string, bool) { return slices.Min(queues), backlog }
}

func TestAnIdlePollKeepsTheOnlySlotFromNoOtherQueue(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := &slots{max: 1, choose: byName(false)}
		first, twin, other := reserve(t.Context(), s, "a"), reserve(t.Context(), s, "a"), reserve(t.Context(), s, "b")
		assert.True(t, first.polls())
		assert.False(t, other.polls(), "the first may be about to bring a turn")
		time.Sleep(answerTime)
		assert.True(t, other.polls())
		time.Sleep(time.Hour)
		assert.False(t, twin.polls(), "one queue could bring two turns for the slot")
	})
}

func TestAFreedSlotGoesToTheMostUrgentQueue(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := &slots{max: 1, choose: byName(false)}
		running := held{permit: <-reserve(t.Context(), s, "c").permit}
		s.MarkSlotUsed(running)
		stopped, stop := context.WithCancel(t.Context())
		reserve(stopped, s, "a")
		early, urgent := reserve(t.Context(), s, "c"), reserve(t.Context(), s, "b")
		stop()
		time.Sleep(time.Hour)
		assert.False(t, early.polls() || urgent.polls())

		s.ReleaseSlot(running)
		assert.True(t, urgent.polls())
		assert.False(t, early.polls())
		s.ReleaseSlot(held{permit: <-urgent.permit}) // Its poll came back empty.
		assert.True(t, early.polls())
	})
}

func TestASlowPollDoesNotCostAWaitingTurnItsPlace(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := &slots{max: 1, choose: byName(true)}
		running := held{permit: <-reserve(t.Context(), s, "c").permit}
		s.MarkSlotUsed(running)
		other, urgent := reserve(t.Context(), s, "b"), reserve(t.Context(), s, "a")

		s.ReleaseSlot(running)
		assert.True(t, urgent.polls())
		time.Sleep(time.Second)
		assert.False(t, other.polls())
		time.Sleep(backlogTime - time.Second)
		assert.True(t, other.polls(), "another worker has taken that turn")
	})
}
