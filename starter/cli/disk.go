package cli

import (
	"context"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/baton/baton/internal/gc"
	"github.com/baton/baton/worker/config"
)

// disk is what a home takes up, in bytes. A store in a bucket is not counted.
type disk struct {
	Total      int64 `json:"total"`
	Worktrees  int64 `json:"worktrees"`
	Store      int64 `json:"store"`
	Clones     int64 `json:"clones"`
	Scratch    int64 `json:"scratch"`
	SetupCache int64 `json:"setup_cache"`
	Engine     int64 `json:"engine"`
	Logs       int64 `json:"logs"`
	// Partial is set if there was more than could be counted in time.
	Partial bool `json:"partial"`
}

// diskInUse counts until it is done or ctx ends. It needs no engine.
func diskInUse(ctx context.Context, home config.Home) (d disk) {
	parts := map[*int64]string{
		&d.Worktrees: home.Worktrees(), &d.Clones: home.Clones(), &d.Scratch: home.Scratch(),
		&d.SetupCache: home.SetupCache(), &d.Engine: home.Engine(), &d.Logs: home.Logs(),
	}
	if settings, err := config.LoadMachine(home); err == nil && settings.StoreDir(home) != "" {
		parts[&d.Store] = settings.StoreDir(home)
	}
	var mu sync.Mutex
	var counting sync.WaitGroup
	for bytes, dir := range parts {
		counting.Go(func() {
			size := gc.Measure(ctx, dir)
			mu.Lock()
			defer mu.Unlock()
			*bytes, d.Total, d.Partial = size.Bytes, d.Total+size.Bytes, d.Partial || size.Partial
		})
	}
	counting.Wait()
	return d
}

// describeDisk names the parts that are large enough to matter.
func describeDisk(d disk) string {
	text := lo.Ternary(d.Partial, "at least ", "") + space(d.Total)
	var parts []string
	for _, part := range []lo.Entry[string, int64]{
		{Key: "worktrees", Value: d.Worktrees}, {Key: "store", Value: d.Store}, {Key: "clones", Value: d.Clones},
		{Key: "scratch", Value: d.Scratch}, {Key: "setup cache", Value: d.SetupCache}, {Key: "engine", Value: d.Engine}, {Key: "logs", Value: d.Logs},
	} {
		if part.Value > d.Total/100 {
			parts = append(parts, part.Key+" "+space(part.Value))
		}
	}
	if len(parts) > 0 {
		text += " (" + strings.Join(parts, ", ") + ")"
	}
	return text
}
