package gc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/samber/lo"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/baton/baton/activities/store"
)

// This file looks for signs of histories that a census has not read.

func (c *census) readEngines(ctx context.Context, o Options) error {
	own, err := o.Client.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: o.Namespace})
	if err != nil {
		return err
	}
	c.retention = own.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration()
	engines, err := o.Store.Engines(ctx)
	if other, ok := lo.Find(engines, func(e store.Engine) bool { return e.ID != own.GetNamespaceInfo().GetId() }); ok {
		c.unseen = fmt.Errorf("another engine, with the namespace %s, has used the store; if that is gone for good, delete %s from the store", other.Namespace, other.Key())
	} else if len(engines) == 0 {
		c.unseen = errors.New("no worker of this engine has used the store; check the setting `store`")
	}
	return err
}

// readUnlisted reads the tasks that have a transcript and were not listed. The list comes
// from an index in a database of its own, which a restore can leave behind.
func (c *census) readUnlisted(ctx context.Context, o Options) error {
	for _, key := range slices.Sorted(maps.Keys(c.inventory.Transcripts)) {
		if c.unseen != nil {
			return nil
		}
		if c.workflows[c.ids[key]] {
			continue
		}
		last, err := o.Store.Checkpoint(ctx, key)
		if err != nil {
			return err
		}
		// A later task may have the ID of one that is forgotten.
		if last.Task == "" || c.workflows[last.Task] {
			continue
		}
		found, err := c.readLatest(ctx, o, last.Task)
		if err != nil {
			return err
		}
		if found && time.Since(c.inventory.Transcripts[key][0].Modified) > grace {
			c.unseen = fmt.Errorf("the engine's visibility index lacks task %s, and so may lack others; restore the index, or wait until the engine forgets them", last.Task)
		}
	}
	return nil
}
