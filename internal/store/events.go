package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/baton/baton/api"
)

// A project's listeners have these records:
//
//	listeners/<project>/applied/<name>.json             one that may have a Schedule
//	listeners/<project>/state/<name>/report.json        how its last firing went
//	listeners/<project>/state/<name>/pending/<id>.json  an event without a task
//	listeners/<project>/state/<name>/seen/<id>.json     an event that has had one
//	listeners/<project>/state/<name>/lookout.json       what it last saw of a forge
//
// The state outlives its listener, so one that comes back repeats nothing.

// Event is something that a listener is to start a task for.
type Event struct {
	ID   string   `json:"id"` // safe in a key
	Text api.Text `json:"text"`
	// At and Line order the events: the firing that found it, and its place there.
	At   time.Time `json:"at"`
	Line int       `json:"line"`
	// Tick marks one that cannot come again, and so need not be remembered.
	Tick bool `json:"tick,omitempty"`
}

// FiringReport says how a listener's last firing went.
type FiringReport struct {
	Error   string `json:"error,omitempty"`
	Waiting string `json:"waiting,omitempty"`
	Task    string `json:"task,omitempty"` // the last that any firing started
	// PassedOver is what a forge listener saw and did not act on, with the reasons.
	PassedOver []string `json:"passed_over,omitempty"`
}

func appliedPrefix(project string) string { return "listeners/" + api.SafeName(project) + "/applied/" }

func appliedKey(l api.Listener) string { return appliedPrefix(l.Project) + l.Key() + ".json" }

func stateKey(l api.Listener, rest string) string {
	return "listeners/" + api.SafeName(l.Project) + "/state/" + l.Key() + "/" + rest
}

// PutListener records a listener, before its Schedule is made. Temporal's own
// list of Schedules lags, and would miss one that has only just been applied.
func (s *Store) PutListener(ctx context.Context, l api.Listener) error {
	return s.putRecord(ctx, appliedKey(l), l)
}

// DropListener forgets a listener, after its Schedule is deleted.
func (s *Store) DropListener(ctx context.Context, l api.Listener) error {
	return s.remove(ctx, appliedKey(l))
}

// Listeners returns the listeners that were applied for a project.
func (s *Store) Listeners(ctx context.Context, project string) ([]api.Listener, error) {
	return listRecords[api.Listener](ctx, s, appliedPrefix(project))
}

// PutFiringReport replaces a listener's report.
func (s *Store) PutFiringReport(ctx context.Context, l api.Listener, r FiringReport) error {
	return s.putRecord(ctx, stateKey(l, "report.json"), r)
}

// FiringReport returns a listener's report, which is empty before it has fired.
func (s *Store) FiringReport(ctx context.Context, l api.Listener) (r FiringReport, err error) {
	_, err = s.getRecord(ctx, stateKey(l, "report.json"), &r)
	return r, err
}

// PutPending adds an event to those that wait for a task.
func (s *Store) PutPending(ctx context.Context, l api.Listener, e Event) error {
	return s.putRecord(ctx, stateKey(l, "pending/"+e.ID+".json"), e)
}

// Pending returns the events that wait for a task, oldest first.
func (s *Store) Pending(ctx context.Context, l api.Listener) ([]Event, error) {
	events, err := listRecords[Event](ctx, s, stateKey(l, "pending/"))
	slices.SortFunc(events, func(a, b Event) int { return cmp.Or(a.At.Compare(b.At), a.Line-b.Line) })
	return events, err
}

// MarkSeen records that a pending event has its task.
func (s *Store) MarkSeen(ctx context.Context, l api.Listener, e Event) error {
	if !e.Tick {
		if err := s.putRecord(ctx, stateKey(l, "seen/"+e.ID+".json"), e); err != nil {
			return err
		}
	}
	return s.remove(ctx, stateKey(l, "pending/"+e.ID+".json"))
}

// Seen reports whether the event with that ID has had its task.
func (s *Store) Seen(ctx context.Context, l api.Listener, id string) (bool, error) {
	return s.getRecord(ctx, stateKey(l, "seen/"+id+".json"), new(Event))
}
