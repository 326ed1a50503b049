// Package listener fires a listener: it looks at a clock, a command or the forge, and
// starts the work that it finds.
package listener

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"time"

	"github.com/samber/lo"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/baton/baton/activities/internal/hosting"
	"github.com/baton/baton/activities/internal/taskrole"
	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/board"
	"github.com/baton/baton/internal/forge"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/projects"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/taskstate"
	"github.com/baton/baton/roles"
)

// Activities has the Fire activity.
type Activities struct {
	Client   client.Client
	Store    *store.Store
	Logger   *slog.Logger
	Programs *program.Runner
	Projects projects.Finder
	Roles    taskrole.Reader
	Hosting  *hosting.Client
	Issues   func() (forge.IssueSource, error)
	Boards   func(project string) board.Client
	// Snapshot reads a request's roles and settings, and refuses a project that is missing or untrusted.
	Snapshot func(context.Context, api.Request) (*roles.Snapshot, error)
}

// firing is one firing of a listener. An event is stored as pending, then gets a
// task whose ID follows from it, and only then is marked as seen, so a crash at
// any point neither loses it nor gives it two tasks.
type firing struct {
	*Activities
	api.Firing
	file   roles.Listener
	result api.Fired

	passedOver []string
}

// Fire reports a failure and does not return it: the next firing is the retry.
func (a *Activities) Fire(ctx context.Context, in api.Firing) (api.Fired, error) {
	f := &firing{Activities: a, Firing: in}
	failure := f.run(ctx)
	if errors.Is(failure, errWorkerStopping) {
		return api.Fired{}, errWorkerStopping
	}
	before, err := a.Store.FiringReport(ctx, in.Listener)
	if err != nil {
		return api.Fired{}, err
	}
	report := store.FiringReport{Waiting: f.result.Waiting, Task: lo.LastOr(f.result.Started, before.Task), PassedOver: f.passedOver}
	if f.result.Failed = failure != nil; f.result.Failed {
		report.Error = failure.Error()
	}
	if reflect.DeepEqual(report, before) {
		return f.result, nil
	}
	if report.Error != "" && report.Error != before.Error {
		a.Logger.Warn("a listener failed; `baton listener list` says why", "project", in.Listener.Project, "listener", in.Listener.Name)
	}
	return f.result, a.Store.PutFiringReport(ctx, in.Listener, report)
}

func (f *firing) run(ctx context.Context) error {
	// This refuses a project that is no longer trusted, before its command runs.
	snapshot, err := f.Snapshot(ctx, api.Request{Project: f.Listener.Project, Snapshot: f.Listener.Snapshot})
	if err != nil {
		return err
	}
	if err := f.Store.GetJSON(ctx, f.Listener.Definition, &f.file); err != nil {
		return err
	}
	if f.file.Snapshot = snapshot; f.file.Source == api.SourceForge {
		return f.watchForge(ctx)
	}
	pending, err := f.Store.Pending(ctx, f.Listener)
	if err != nil {
		return err
	}
	// A command that fails now does not hold up what it printed before.
	found, failure := lo.Ternary(f.file.Source == api.SourceShell, f.poll, f.tick)(ctx, pending)
	if errors.Is(failure, errWorkerStopping) {
		return failure
	}
	return errors.Join(failure, f.drain(ctx, append(pending, found...)))
}

// tick makes an event of the firing itself, unless the last one is not over. Ticks
// that piled up would all be the same task.
func (f *firing) tick(ctx context.Context, pending []store.Event) ([]store.Event, error) {
	if len(pending) > 0 {
		return nil, nil
	}
	at := f.At.UTC()
	e := store.Event{ID: f.eventID(at.Format(time.RFC3339Nano)), Text: api.Inline(at.Format(time.RFC3339)), At: at, Tick: true}
	if overlaps, err := f.overlaps(ctx, e); err != nil || overlaps {
		return nil, err
	}
	if err := f.Store.PutPending(ctx, f.Listener, e); err != nil {
		return nil, err
	}
	return []store.Event{e}, nil
}

func (f *firing) eventID(text string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(f.Listener.ScheduleID()+"\n"+text)))
}

func (f *firing) taskID(e store.Event) string {
	return fmt.Sprintf("%.32s-%.12s", strings.ReplaceAll(api.Slug(f.Listener.Key()), "_", "-"), e.ID)
}

// drain starts the events' tasks in order, until one has to wait.
func (f *firing) drain(ctx context.Context, events []store.Event) error {
	for _, e := range events {
		exists, _, err := f.find(ctx, f.taskID(e))
		if err == nil && !exists {
			exists, err = f.admit(ctx, e)
		}
		if err != nil || !exists {
			return err
		}
		f.result.Started = append(f.result.Started, f.taskID(e))
		if err := f.Store.MarkSeen(ctx, f.Listener, e); err != nil {
			return err
		}
	}
	return nil
}

// overlaps reports whether an event has to give way to a task that still runs. The
// event's own task, left by a firing that died, is not one.
func (f *firing) overlaps(ctx context.Context, e store.Event) (bool, error) {
	if f.file.AllowOverlap {
		return false, nil
	}
	overview, err := f.Boards(f.Listener.Project).Overview(ctx)
	auto, found := lo.Find(overview.AutoTasks, func(j api.AutoTask) bool {
		return strings.EqualFold(j.Listener, f.Listener.Name) && j.Task != f.taskID(e)
	})
	if found {
		f.result.Waiting = fmt.Sprintf("task %s is still running, and allow_overlap is not set", auto.Task)
	}
	return found, err
}

// admit starts an event's task, and reports false if the event has to wait.
func (f *firing) admit(ctx context.Context, e store.Event) (bool, error) {
	if overlaps, err := f.overlaps(ctx, e); err != nil || overlaps {
		return false, err
	}
	// An event has only one task, so none is spent on an agent that cannot start.
	role := f.file.Snapshot.Root()
	if _, err := f.Roles.Check(ctx, f.file.Snapshot, role); err != nil {
		return false, err
	}
	b := f.Boards(f.Listener.Project)
	auto, err := b.Reserve(ctx, api.AutoTask{Task: f.taskID(e), Budget: role.Grant.Budget, Listener: f.Listener.Name})
	if api.IsCode(err, api.CodeOverBudget) {
		f.result.Waiting = err.Error()
		return false, nil
	} else if err != nil {
		return false, err
	}
	failure := f.startTask(ctx, auto, e)
	if failure == nil {
		return true, nil
	}
	// A start that failed may still have happened. If even that cannot be told,
	// the board finds out by itself.
	exists, running, err := f.find(ctx, auto.Task)
	if err == nil && !running {
		err = b.Ended(ctx, api.TaskEnd{Task: auto.Task})
	}
	return exists, errors.Join(lo.Ternary(exists, nil, failure), err)
}

func (f *firing) startTask(ctx context.Context, auto api.AutoTask, e store.Event) error {
	event, err := f.Store.Text(ctx, e.Text)
	if err != nil {
		return err
	}
	prompt, title := f.file.Request(f.Listener.Project, event)
	request := api.Request{
		Project: f.Listener.Project, Role: f.file.Snapshot.Roles[0].Name, Title: title, Snapshot: f.Listener.Snapshot,
		Budget: new(auto.Budget.USD()), Origin: api.Origin{Automatic: true, Event: e.Text},
	}
	if request.Prompt, err = f.Store.PutText(ctx, prompt); err != nil {
		return err
	}
	_, err = f.Client.ExecuteWorkflow(ctx, taskstate.StartOptions(auto.Task, auto.Task, request), api.TaskWorkflow, api.TaskInput{Request: request})
	return err
}

func (f *firing) find(ctx context.Context, task string) (exists, running bool, _ error) {
	described, err := f.Client.DescribeWorkflowExecution(ctx, task, "")
	if _, absent := errors.AsType[*serviceerror.NotFound](err); absent {
		_, exists, err = f.Store.Ending(ctx, task) // The engine may have forgotten it.
		return exists, false, err
	}
	return err == nil, described.GetWorkflowExecutionInfo().GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING, err
}
