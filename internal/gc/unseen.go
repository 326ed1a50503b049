package gc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/tree"
)

// This file looks for signs of histories that the engine's index does not list.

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

// readUnlisted reads the workflows that there is a sign of and that were not listed. The
// list comes from an index in a database of its own, which a restore can leave behind.
func (c *census) readUnlisted(ctx context.Context, o Options) error {
	c.nameBoard(o.Project)
	for _, look := range []func(context.Context, *store.Store) error{c.nameBookmarked, c.nameTranscribed, c.nameRecorded} {
		if err := look(ctx, o.Store); err != nil {
			return err
		}
	}
	// Each history may name more.
	for asked := map[string]bool{}; len(asked) < len(c.named); {
		for _, id := range slices.Sorted(maps.Keys(c.named)) {
			// A later task may have the ID of one that is forgotten.
			known := asked[id] || c.workflows[id]
			if asked[id] = true; known {
				continue
			}
			found, err := c.readLatest(ctx, o, id)
			if err != nil {
				return err
			}
			if sign := c.named[id]; found && c.unseen == nil && !sign.IsZero() && time.Since(sign) > grace {
				c.unseen = fmt.Errorf("the engine's visibility index lacks %s %s, and so may lack others; restore the index, or wait until the engine forgets them",
					lo.Ternary(strings.HasPrefix(id, "baton:board:"), "the board", "task"), id)
			}
		}
	}
	return nil
}

func (c *census) name(id string, sign time.Time) {
	if id != "" && len(id) <= maxWorkflowIDBytes {
		c.named[id] = lo.Latest(c.named[id], sign)
	}
}

// maxWorkflowIDBytes is the most that Temporal takes.
const maxWorkflowIDBytes = 1000

func (c *census) nameBoard(project string) {
	if project != "" {
		c.name(api.BoardID(project), time.Time{})
	}
}

func (c *census) nameBookmarked(ctx context.Context, s *store.Store) error {
	for _, copies := range lo.OmitByKeys(c.inventory.Bookmarks, c.bookmarks()) {
		data, err := s.Peek(ctx, copies[0], -1)
		if err != nil {
			return err
		}
		id, _ := decode(data).(string)
		c.name(id, copies[len(copies)-1].Modified)
	}
	return nil
}

// bookmarks returns the keys of those whose workflows have been read.
func (c *census) bookmarks() []string {
	return lo.MapToSlice(c.workflows, func(id string, _ bool) string { return store.BookmarkKey(id) })
}

func (c *census) nameTranscribed(ctx context.Context, s *store.Store) error {
	for key, parts := range c.inventory.Transcripts {
		if !c.workflows[c.ids[key]] {
			last, err := s.Checkpoint(ctx, key)
			if err != nil {
				return err
			}
			c.name(last.Task, parts[0].Modified)
		}
	}
	return nil
}

// nameRecorded finds the tasks that ended before there were bookmarks. The record of one
// is a blob with its spec.
func (c *census) nameRecorded(ctx context.Context, s *store.Store) error {
	const headBytes = 4 << 10
	for _, copies := range lo.OmitByKeys(c.inventory.Blobs, lo.Keys(c.refs)) {
		data, err := s.Peek(ctx, copies[0], headBytes)
		// An archive may be large, so only what may be a record is read to its end.
		if len(data) == headBytes && bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
			data, err = s.Peek(ctx, copies[0], -1)
		}
		if err != nil {
			return err
		}
		c.nameOwners(data)
	}
	return nil
}

// Bookmark gives a bookmark to each running root and board that has none, because an
// earlier build started it.
func Bookmark(ctx context.Context, temporal client.Client, s *store.Store) error {
	query := fmt.Sprintf("WorkflowType IN ('%s', '%s') AND ExecutionStatus = 'Running' AND ParentWorkflowId IS NULL", api.TaskWorkflow, api.BoardWorkflow)
	for run, err := range tree.Runs(ctx, temporal, query) {
		id, has := run.GetExecution().GetWorkflowId(), false
		if err == nil {
			has, err = s.HasBookmark(ctx, id)
		}
		if err == nil && !has {
			err = s.PutBookmark(ctx, id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
