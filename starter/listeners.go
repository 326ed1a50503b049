package starter

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/board"
	"github.com/baton/baton/worker/machine"
)

// Listener is a listener as it stands on the engine.
type Listener struct {
	Name       string     `json:"name"`
	Source     string     `json:"source"`
	Schedule   string     `json:"schedule"`
	Enabled    bool       `json:"enabled"`
	NextFiring *time.Time `json:"next_firing"`
	LastFiring *time.Time `json:"last_firing"`
	LastTask   string     `json:"last_task"`
	LastError  string     `json:"last_error"`  // of the last firing
	Pending    int        `json:"pending"`     // events that have no task yet
	WaitingOn  string     `json:"waiting_on"`  // what held the last firing back
	PassedOver []string   `json:"passed_over"` // what it saw on a forge and did not act on
	// EnabledByFile is what its file said. If Enabled differs, a person has chosen that since.
	EnabledByFile bool `json:"enabled_by_file"`
	// Unapplied is set if its file, or a role that it runs, has changed since. Only a list has it.
	Unapplied bool   `json:"unapplied"`
	Version   string `json:"-"` // for an [api.Intent]
}

const noSchedule = "it has no Schedule on this engine; run `baton apply`"

// appliedListeners asks for the board first, so that a project that has none is applied.
func appliedListeners(ctx context.Context, b board.Client) ([]api.Listener, error) {
	if _, err := b.Config(ctx); err != nil {
		return nil, err
	}
	return b.Store.Listeners(ctx, b.Project)
}

// Listeners returns a project's listeners as they were last applied, by name.
func (c *Client) Listeners(ctx context.Context, project string) (list []Listener, err error) {
	err = c.withBoard(ctx, project, func(b board.Client) error {
		applied, err := appliedListeners(ctx, b)
		list = make([]Listener, len(applied))
		setup, broken := machine.ReadSetup(c.home, c.projects().Dir(ctx, b.Project))
		for i := 0; i < len(applied) && err == nil; i++ {
			if list[i], err = describeListener(ctx, b, applied[i]); err == nil && broken == nil {
				list[i].Unapplied, err = setup.Changes(ctx, c.store, applied[i])
			}
		}
		return err
	})
	return list, err
}

// EnableListener lets a listener fire, or stops it. Its running tasks go on, and
// its pending events wait. The choice holds until its file's enabled key changes.
func (c *Client) EnableListener(ctx context.Context, project, name string, enabled bool) (view Listener, err error) {
	err = c.withBoard(ctx, project, func(b board.Client) error {
		applied, err := appliedListeners(ctx, b)
		if err != nil {
			return err
		}
		l, found := lo.Find(applied, func(l api.Listener) bool { return strings.EqualFold(l.Name, strings.TrimSpace(name)) })
		if !found {
			return api.Errorf(api.CodeUnknownListener, "there is no listener %q; `baton listener list` shows them, and `baton apply` adds a new file's", api.Title(name)).
				Allowing(lo.Map(applied, func(l api.Listener, _ int) string { return l.Name }))
		}
		if refusal := intentOf(ctx).Check("the listener "+l.Name, versionOf(l)); refusal != nil {
			return refusal
		}
		handle := b.Temporal.ScheduleClient().GetHandle(ctx, l.ScheduleID())
		if enabled {
			err = handle.Unpause(ctx, client.ScheduleUnpauseOptions{Note: "baton listener enable"})
		} else {
			err = handle.Pause(ctx, client.SchedulePauseOptions{Note: "baton listener disable"})
		}
		if is[*serviceerror.NotFound](err) {
			return api.Errorf(api.CodeUnknownListener, "listener %s: %s", l.Name, noSchedule)
		} else if err != nil {
			return fmt.Errorf("listener %s: %w", l.Name, err)
		}
		view, err = describeListener(ctx, b, l)
		return err
	})
	return view, err
}

// versionOf changes with what a listener runs, and when. Enabling it names the state
// that is wanted, so a repeat needs no guard.
func versionOf(l api.Listener) string { return api.VersionOf(l.Definition, l.Snapshot) }

func describeListener(ctx context.Context, b board.Client, l api.Listener) (view Listener, _ error) {
	report, err := b.Store.FiringReport(ctx, l)
	if err != nil {
		return view, err
	}
	pending, err := b.Store.Pending(ctx, l)
	if err != nil {
		return view, err
	}
	view = Listener{
		Name: l.Name, Source: l.Source, Schedule: l.When, EnabledByFile: l.Enabled, Version: versionOf(l),
		LastTask: report.Task, LastError: report.Error, Pending: len(pending), WaitingOn: report.Waiting,
		PassedOver: append([]string{}, report.PassedOver...),
	}
	described, err := b.Temporal.ScheduleClient().GetHandle(ctx, l.ScheduleID()).Describe(ctx)
	if is[*serviceerror.NotFound](err) {
		view.LastError = noSchedule
		return view, nil
	} else if err != nil {
		return view, fmt.Errorf("listener %s: %w", l.Name, err)
	}
	if view.Enabled = !described.Schedule.State.Paused; view.Enabled {
		view.NextFiring = lo.EmptyableToPtr(lo.FirstOrEmpty(described.Info.NextActionTimes))
	}
	view.LastFiring = lo.EmptyableToPtr(lo.LastOrEmpty(described.Info.RecentActions).ActualTime)
	return view, nil
}
