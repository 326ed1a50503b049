package starter

import (
	"context"
	"fmt"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"

	"github.com/baton/baton/api"
	"github.com/baton/baton/worker/config"
)

// Retry goes on with a root, or a task that queue_task made, which did not end
// done. It keeps its ID; what is done stays, and the rest runs again. budget is
// its new total in USD, with what it has spent, or nil for the one that it had.
func (c *Client) Retry(ctx context.Context, id string, budget *float64) (err error) {
	var retry api.Retry
	if budget != nil {
		if retry.Budget, err = api.ParseBudget(*budget); err != nil {
			return err
		}
	}
	return c.once(ctx, func(conn *connection) error {
		run, err := conn.latestRun(ctx, id)
		if err != nil {
			return err
		}
		s, err := conn.State(ctx, id)
		if err != nil {
			return err
		}
		if err := retriable(s); err != nil {
			return err
		}
		// The roles were read long ago, but trust can have been taken back since.
		if _, err := config.OpenProject(c.home, s.Project, nil); hasCode(err, api.CodeUntrustedProject) {
			return err
		}
		if budget == nil {
			retry.Budget = s.Role.Grant.Budget
		}
		if err := conn.affordable(ctx, id, retry.Budget); err != nil {
			return err
		}
		if retry.Share, retry.Record = retry.Budget, s.Outcome.Record; retry.Record == "" {
			retry.Terminated = api.Run{ID: id, RunID: run.GetExecution().GetRunId()}
		}

		// Going on from a record that another retry has overtaken would forget what
		// that one spent. While it runs, the server refuses the start.
		if latest, err := conn.latestRun(ctx, id); err != nil {
			return err
		} else if latest.GetExecution().GetRunId() != run.GetExecution().GetRunId() {
			return errRetried(id)
		}
		options := startOptions(id, s.Root, api.Request{Project: s.Project, Role: s.Role.Name, Title: s.Title})
		options.WorkflowIDReusePolicy = enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY
		_, err = conn.Client.ExecuteWorkflow(context.WithoutCancel(ctx), options, api.TaskWorkflow, api.TaskInput{Retry: &retry})
		if is[*serviceerror.WorkflowExecutionAlreadyStarted](err) {
			return errRetried(id)
		} else if err != nil {
			return fmt.Errorf("retry task %s: %w", id, err)
		}
		return nil
	})
}

func retriable(s api.State) error {
	refuse := func(format string, args ...any) error {
		return api.Errorf(api.CodeNotAllowed, "task %s %s", s.ID, fmt.Sprintf(format, args...))
	}
	switch {
	case s.Parent != "" && s.SpawnedBy == "":
		return refuse("is part of task %s, whose budget it shares; `baton retry` that one, which runs again what is not done", s.Root)
	case s.Outcome == nil:
		return refuse("has not ended; `baton wait` attaches to it, and `baton cancel` stops it")
	case s.Outcome.Status == api.StatusDone:
		return refuse("is done; start more work with `baton run`")
	case s.Key == "":
		return refuse("never began, so there is nothing to go on from; `baton show` says why, and `baton run` starts it afresh under another ID")
	}
	return nil
}

// affordable refuses a budget that the task has already spent.
func (conn *connection) affordable(ctx context.Context, id string, budget api.Money) error {
	task, err := conn.Task(ctx, id, api.PreviewBytes)
	if spent := api.FromUSD(task.Usage.USD); err == nil && budget <= spent {
		return api.Errorf(api.CodeBudgetExhausted, "task %s has spent %s, so a budget of %s leaves it nothing; give a higher total with --budget", id, spent, budget)
	}
	return err
}

func errRetried(id string) error {
	return api.Errorf(api.CodeNotAllowed, "task %s has just been retried by someone else; `baton wait` attaches to it", id)
}
