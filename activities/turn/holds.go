package turn

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/control"
	"github.com/baton/baton/internal/retry"
	"github.com/baton/baton/policy"
)

// Holds is a worker's copy of what the Control workflow holds back. It follows
// that workflow's history by long poll, so an ordinary turn asks nobody.
type Holds struct {
	client client.Client
	stop   context.CancelFunc
	done   chan struct{}

	// mu is held while Control is asked or told, so that no turn slips past a
	// hold that this worker is just learning of.
	mu      sync.Mutex
	known   api.Holds
	current bool
}

// FollowHolds starts to follow the Control workflow.
func FollowHolds(c client.Client, logger *slog.Logger) *Holds {
	ctx, stop := context.WithCancel(context.Background())
	h := &Holds{client: c, stop: stop, done: make(chan struct{})}
	go func() {
		defer close(h.done)
		for ctx.Err() == nil {
			err := h.follow(ctx)
			h.outdate()
			if err != nil && ctx.Err() == nil {
				logger.Warn("cannot follow the Control workflow", "error", err)
				retry.Pause(ctx, time.Second)
			}
		}
	}()
	return h
}

// Close stops following.
func (h *Holds) Close() {
	h.stop()
	<-h.done
}

// follow marks the copy as outdated at each change, until Control's run ends.
func (h *Holds) follow(ctx context.Context) error {
	run, err := control.Start(ctx, h.client)
	if err != nil {
		return err
	}
	events := h.client.GetWorkflowHistory(ctx, api.ControlID, run.GetRunID(), true, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		if err != nil {
			return err
		}
		if changesHolds(event) {
			h.outdate()
		}
	}
	return nil
}

func changesHolds(e *history.HistoryEvent) bool {
	return e.GetEventType() == enums.EVENT_TYPE_WORKFLOW_EXECUTION_UPDATE_ACCEPTED ||
		e.GetWorkflowExecutionSignaledEventAttributes().GetSignalName() == api.ParkSignal
}

func (h *Holds) outdate() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.current = false
}

// check returns why a turn on the backend may not start now, or nil.
func (h *Holds) check(ctx context.Context, backend string) (*api.Error, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	// A hold is confirmed before it is acted on: Control may just have lifted it
	// and woken this very task.
	if !h.current || policy.Held(h.known, backend, time.Now()) != nil {
		known, err := control.Read(ctx, h.client)
		if err != nil {
			return nil, err
		}
		h.known, h.current = known, true
	}
	return policy.Held(h.known, backend, time.Now()), nil
}

// park tells every worker that a backend has met its usage limit.
func (h *Holds) park(ctx context.Context, p api.Park) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.current = false
	return control.Park(ctx, h.client, p)
}
