package gc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/baton/baton/activities/store"
)

// sweepStore removes the blobs that nothing refers to, and the transcripts of tasks that
// the engine has forgotten.
func (c *collector) sweepStore(ctx context.Context) {
	blobs := lo.OmitBy(c.inventory.Blobs, func(ref string, _ store.Object) bool { return c.refs[ref] })
	c.discard(ctx, "blobs", lo.Values(blobs))
	transcripts := lo.OmitBy(c.inventory.Transcripts, func(key string, _ []store.Object) bool { return c.roots[rootOf(key)] })
	c.discard(ctx, "transcripts", lo.Flatten(lo.Values(transcripts)))
	c.addObjects("bundles", c.inventory.Bundles, "a bundle may be the only copy of a task's commits")
}

func (c *collector) discard(ctx context.Context, kind string, objects []store.Object) {
	var failure error
	byReason := lo.GroupBy(objects, func(o store.Object) string {
		err := lo.CoalesceOrEmpty(c.unseen, c.old(o.Modified, false), failure)
		if err == nil && !c.oldestLive.IsZero() && o.Modified.After(c.oldestLive) {
			err = errors.New("a task that has not ended may have written it")
		}
		if err == nil {
			err = c.remove(ctx, func() error {
				var deleted bool
				if deleted, failure = c.Store.Discard(ctx, o); !deleted && failure == nil {
					return errors.New("it has just been written or removed by another process")
				}
				return failure
			})
		}
		if err != nil {
			return err.Error()
		}
		return ""
	})
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		c.addObjects(kind, byReason[reason], reason)
	}
}

// addObjects reports many objects as one item, which is kept if there is a reason.
func (c *collector) addObjects(kind string, objects []store.Object, reason string) {
	if len(objects) > 0 {
		name := fmt.Sprintf("%d in the store", len(objects))
		c.Add(Item{Kind: kind, Name: name, Bytes: lo.SumBy(objects, func(o store.Object) int64 { return o.Size })}, lo.Ternary(reason == "", nil, errors.New(reason)))
	}
}
