// Package board is the one way to a project's issues, for the command line, for
// agents' tools and for the dispatcher. It talks to the Board and IssueLock
// workflows, and keeps bodies, comments and closed issues in the store.
package board

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/retry"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/policy"
)

// ErrNoBoard is the answer for a project that has never been applied.
var ErrNoBoard = errors.New("the project has no board; run `baton apply`")

// Client is one project's board. It is safe for concurrent use.
type Client struct {
	Temporal client.Client
	Store    *store.Store
	Project  string
	// Apply, if set, is called to make the board when a call finds none.
	Apply func(context.Context) error
	// Follows, if set, is told the digest of the board's configuration by a call that reads that or some cards.
	Follows func(digest string)
}

// Configure makes the board follow a configuration, and starts it if there is none.
func (c Client) Configure(ctx context.Context, config api.BoardConfig) error {
	if err := policy.Unsendable(config, policy.MaxBoardCall); err != nil {
		return fmt.Errorf("apply the project's members and dispatched roles: %w", err)
	}
	if err := c.refuseIfStopped(ctx); err != nil {
		return err
	}
	if err := c.Store.PutBookmark(ctx, api.BoardID(c.Project)); err != nil {
		return err
	}
	return patiently(ctx, func() error {
		start := c.Temporal.NewWithStartWorkflowOperation(c.startOptions(), api.BoardWorkflow, api.Board{Project: c.Project})
		update, err := c.Temporal.UpdateWithStartWorkflow(ctx, client.UpdateWithStartWorkflowOptions{
			StartWorkflowOperation: start,
			UpdateOptions: client.UpdateWorkflowOptions{
				UpdateName: api.ConfigureUpdate, Args: []any{config}, WaitForStage: client.WorkflowUpdateStageCompleted,
			},
		})
		if err != nil {
			return err
		}
		return update.Get(ctx, nil)
	})
}

func (c Client) startOptions() client.StartWorkflowOptions {
	return client.StartWorkflowOptions{
		ID:                       api.BoardID(c.Project),
		TaskQueue:                api.TaskQueue,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		StaticSummary:            "The issues of " + api.Literal(c.Project),
	}
}

// Overview returns the board at a glance.
func (c Client) Overview(ctx context.Context) (o api.Overview, err error) {
	stopped, err := c.stoppedRun(ctx)
	if err != nil {
		return o, err
	}
	if err = c.query(ctx, api.OverviewQuery, &o); stopped != "" {
		const gone = "The board was terminated or cancelled in Temporal. `baton apply` brings it back."
		o.Waiting, o.Stalls = slices.Insert(o.Waiting, 0, gone), slices.Insert(o.Stalls, 0, gone)
	}
	return o, err
}

// Config returns what the board follows.
func (c Client) Config(ctx context.Context) (api.BoardConfig, error) {
	var o api.Overview
	err := c.query(ctx, api.OverviewQuery, &o)
	if err == nil && c.Follows != nil {
		c.Follows(o.Config.Digest)
	}
	return o.Config, err
}

// Reserve takes a task's budget out of the day's, before the task is started by
// a listener or by another automatic task. The result has the budget that it got.
func (c Client) Reserve(ctx context.Context, auto api.AutoTask) (reserved api.AutoTask, err error) {
	err = c.update(ctx, api.ReserveUpdate, auto, &reserved)
	return reserved, err
}

// Ended tells the board that a task has ended, or with no status that it will not
// start. A project without a board has nobody to tell.
func (c Client) Ended(ctx context.Context, end api.TaskEnd) error {
	if err := c.Temporal.SignalWorkflow(ctx, api.BoardID(c.Project), "", api.EndedSignal, end); !errors.As(err, new(*serviceerror.NotFound)) {
		return err
	}
	return nil
}

func (c Client) update(ctx context.Context, name string, arg, out any) error {
	if err := policy.Unsendable(arg, policy.MaxBoardCall); err != nil {
		return err
	}
	return c.withBoard(ctx, func() error {
		update, err := c.Temporal.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
			WorkflowID: api.BoardID(c.Project), UpdateName: name, Args: []any{arg}, WaitForStage: client.WorkflowUpdateStageCompleted,
		})
		if err != nil {
			return err
		}
		return update.Get(ctx, out)
	})
}

func (c Client) query(ctx context.Context, name string, out any, args ...any) error {
	return c.withBoard(ctx, func() error {
		err := c.ask(ctx, api.BoardID(c.Project), name, out, args...)
		if errors.As(err, new(*serviceerror.NotFound)) {
			if b, err := c.Store.Board(ctx, c.Project); err != nil {
				return err
			} else if b != nil {
				return answer(b, out, args)
			}
		}
		return err
	})
}

// ask makes one query of the board with a workflow ID.
func (c Client) ask(ctx context.Context, id, name string, out any, args ...any) error {
	answer, err := c.Temporal.QueryWorkflow(ctx, id, "", name, args...)
	if c.Project != "" && (errors.As(err, new(*serviceerror.QueryFailed)) || errors.As(err, new(*serviceerror.WorkflowNotReady))) {
		// A board that was stopped between two runs would be busy for ever.
		if err := c.refuseIfStopped(ctx); err != nil {
			return err
		}
	}
	if failed, ok := errors.AsType[*serviceerror.QueryFailed](err); ok && strings.HasPrefix(failed.Message, api.BoardStoring) {
		return api.Errorf(api.CodeBusy, api.BoardStoring)
	} else if err != nil {
		return err
	}
	return answer.Get(out)
}

func (c Client) withBoard(ctx context.Context, call func() error) error {
	err := patiently(ctx, call)
	if !errors.As(err, new(*serviceerror.NotFound)) {
		return err
	}
	if err := c.refuseIfStopped(ctx); err != nil {
		return err
	}
	if c.Apply != nil {
		if err := c.Apply(ctx); err != nil {
			return err
		}
		err = patiently(ctx, call)
	}
	if errors.As(err, new(*serviceerror.NotFound)) {
		return fmt.Errorf("%s: %w", c.Project, ErrNoBoard)
	}
	return err
}

// patiently repeats a call while the board is between two runs or has too many
// Updates in flight. It returns a refusal as the *api.Error that it is.
func patiently(ctx context.Context, call func() error) (err error) {
	stopped := retry.Every(20*time.Millisecond).While(ctx, func() bool {
		err = call()
		var refusal api.Error
		if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok && failure.HasDetails() && failure.Details(&refusal) == nil {
			err = &refusal
		}
		return err != nil && (api.AsError(err).Code == api.CodeBusy || errors.As(err, new(*serviceerror.WorkflowNotReady)))
	})
	return cmp.Or(stopped, err)
}
