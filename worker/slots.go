package worker

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"
	"go.temporal.io/sdk/worker"
)

const (
	// answerTime is how long a poll may take to bring a turn that was already waiting.
	answerTime = 200 * time.Millisecond
	// backlogTime replaces it when the server has said that one is. On a busy machine
	// that turn would otherwise lose its slot to a less urgent one.
	backlogTime = 2 * time.Second
)

// slots shares worker.max_agents among the agent queues, as their [worker.SlotSupplier].
//
// The SDK reserves a slot before it polls, and a poll of an empty queue stays open
// for a minute. So a poll keeps a slot from other queues only for a short time. If it
// brings a turn later, when every slot is in use, the activity hands that back.
type slots struct {
	max int
	// choose returns which of several queues has the turn that should run next,
	// and false if none is known to have a turn.
	choose func(queues []string) (queue string, backlog bool)

	mu       sync.Mutex
	used     int
	polls    []*poll // open, in no order
	waiting  []*poll // oldest first
	granting bool
}

// A poll is one request for a turn, from its reservation until it has brought one.
type poll struct {
	queue   string
	granted chan struct{}
	idle    bool // it has had its time to answer
	used    bool
}

func (s *slots) ReserveSlot(ctx context.Context, info worker.SlotReservationInfo) (*worker.SlotPermit, error) {
	p := &poll{queue: info.TaskQueue(), granted: make(chan struct{})}
	s.change(func() { s.waiting = append(s.waiting, p) })
	select {
	case <-p.granted:
		return &worker.SlotPermit{UserData: p}, nil
	case <-ctx.Done():
		s.change(func() { s.forget(p) })
		return nil, ctx.Err()
	}
}

// TryReserveSlot refuses, because an eager start would jump the queue.
func (s *slots) TryReserveSlot(worker.SlotReservationInfo) *worker.SlotPermit { return nil }

func (s *slots) MarkSlotUsed(info worker.SlotMarkUsedInfo) {
	p := info.Permit().UserData.(*poll)
	s.change(func() {
		s.forget(p)
		p.used = true
		s.used++
	})
}

func (s *slots) ReleaseSlot(info worker.SlotReleaseInfo) {
	p := info.Permit().UserData.(*poll)
	s.change(func() {
		if s.forget(p); p.used {
			s.used--
		}
	})
}

func (s *slots) MaxSlots() int { return s.max }

func (s *slots) forget(p *poll) {
	s.polls, s.waiting = lo.Without(s.polls, p), lo.Without(s.waiting, p)
}

// change runs fn under the lock, and then lets every poll begin that may.
func (s *slots) change(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if fn(); !s.granting && slices.ContainsFunc(s.waiting, s.mayBegin) {
		s.granting = true
		go s.grant()
	}
}

func (s *slots) mayBegin(p *poll) bool {
	return s.used+lo.CountBy(s.polls, func(open *poll) bool { return open.queue == p.queue || !open.idle }) < s.max
}

func (s *slots) grant() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		queues := lo.Uniq(lo.FilterMap(s.waiting, func(p *poll, _ int) (string, bool) { return p.queue, s.mayBegin(p) }))
		if len(queues) == 0 {
			s.granting = false
			return
		}
		next, backlog := queues[0], false
		if free := s.max - s.used - lo.CountBy(s.polls, func(p *poll) bool { return !p.idle }); free < len(queues) {
			s.mu.Unlock()
			next, backlog = s.choose(queues)
			s.mu.Lock()
		}
		if p, ok := lo.Find(s.waiting, func(p *poll) bool { return p.queue == next && s.mayBegin(p) }); ok {
			s.waiting, s.polls = lo.Without(s.waiting, p), append(s.polls, p)
			close(p.granted)
			time.AfterFunc(lo.Ternary(backlog, backlogTime, answerTime), func() { s.change(func() { p.idle = true }) })
		}
	}
}
