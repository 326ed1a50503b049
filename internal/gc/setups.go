package gc

import "context"

// sweepSetups removes entries of the setup cache. No task needs one, so their age alone decides.
func (c *collector) sweepSetups(ctx context.Context) {
	for _, entry := range c.SetupCache.Entries() {
		item, err := Item{Kind: "setup cache", Name: entry.Dir, Bytes: Measure(ctx, entry.Dir).Bytes}, errRecent
		if !entry.Usable() || c.old(entry.Used, true) == nil {
			err = c.remove(ctx, entry.Remove)
		}
		c.Add(item, err)
	}
}
