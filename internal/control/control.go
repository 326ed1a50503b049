// Package control talks to the Control workflow, which keeps the pause and the
// backends' usage limits. Each call that changes it starts it if need be.
package control

import (
	"context"
	"errors"
	"fmt"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
)

func options() client.StartWorkflowOptions {
	return client.StartWorkflowOptions{
		ID:                       api.ControlID,
		TaskQueue:                api.TaskQueue,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		StaticSummary:            "Keeps the pause and the usage limits",
	}
}

// Start returns Control's current run.
func Start(ctx context.Context, c client.Client) (client.WorkflowRun, error) {
	return c.ExecuteWorkflow(ctx, options(), api.ControlWorkflow, api.Control{})
}

// Read returns what is holding turns back.
func Read(ctx context.Context, c client.Client) (holds api.Holds, err error) {
	answer, err := c.QueryWorkflow(ctx, api.ControlID, "", api.HoldsQuery)
	if _, absent := errors.AsType[*serviceerror.NotFound](err); absent {
		return holds, nil
	} else if err != nil {
		return holds, fmt.Errorf("ask whether work is paused: %w", err)
	}
	err = answer.Get(&holds)
	return holds, err
}

// Park holds a backend's turns until its usage limit resets.
func Park(ctx context.Context, c client.Client, p api.Park) error {
	_, err := c.SignalWithStartWorkflow(ctx, api.ControlID, api.ParkSignal, p, options(), api.ControlWorkflow, api.Control{})
	return err
}

// Pause holds every turn that has not started, or with false lifts every hold.
func Pause(ctx context.Context, c client.Client, paused bool) (holds api.Holds, err error) {
	update, err := c.UpdateWithStartWorkflow(ctx, client.UpdateWithStartWorkflowOptions{
		StartWorkflowOperation: c.NewWithStartWorkflowOperation(options(), api.ControlWorkflow, api.Control{}),
		UpdateOptions: client.UpdateWorkflowOptions{
			UpdateName: api.PauseUpdate, Args: []any{paused}, WaitForStage: client.WorkflowUpdateStageCompleted,
		},
	})
	if err != nil {
		return holds, err
	}
	err = update.Get(ctx, &holds)
	return holds, err
}
