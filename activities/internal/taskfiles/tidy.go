package taskfiles

import (
	"context"
	"path/filepath"
	"time"

	"github.com/baton/baton/activities/internal/step"
	"github.com/baton/baton/internal/mergecheck"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/workspace"
)

// A worktree is looked at after each tidyEvery at first, and less often as it ages.
const tidyEvery, tidyAtLeast = 5 * time.Second, 10 * time.Minute

// Tidy removes the worktrees of tasks that have ended on another worker. Until then
// they stay, with their builds, in case the task's next turn comes here. It also
// removes what a killed `baton merge` has left.
func (m *Manager) Tidy() (stop func()) {
	type age struct{ since, due time.Time }
	ctx, cancel := context.WithCancel(store.Hurry(context.Background()))
	ages := map[string]age{}
	stopTicking := step.Every(tidyEvery, func() {
		if err := mergecheck.ScrapKilled(ctx, m.Programs); err != nil && ctx.Err() == nil {
			m.Logger.Warn("cannot remove the worktree of a merge that was killed", "error", err)
		}
		mirrors, _ := filepath.Glob(filepath.Join(m.Clones, "*", ".git"))
		bare, _ := filepath.Glob(filepath.Join(m.Clones, "*.git"))
		now, before := time.Now(), ages
		ages = map[string]age{}
		for _, repo := range append(mirrors, bare...) {
			for _, key := range m.Programs.Workspaces.Keys(repo) {
				at, known := before[key]
				if !known {
					at.since = now
				}
				if now.After(at.due) {
					at.due = now.Add(min(now.Sub(at.since)/4, tidyAtLeast))
					m.dropIfEnded(ctx, key, repo)
				}
				ages[key] = at
			}
			if err := workspace.Compact(ctx, repo); err != nil && ctx.Err() == nil {
				m.Logger.Warn("cannot join a clone's packs", "repo", repo, "error", err)
			}
		}
	})
	return func() {
		cancel()
		stopTicking()
	}
}

func (m *Manager) dropIfEnded(ctx context.Context, key, repo string) {
	if m.locks.occupied(key) {
		return
	}
	// It looks with the task's lock held, so a retry that comes here finds the worktree whole or gone.
	ctx, leave, err := m.Occupy(ctx, key, 0)
	if err != nil {
		return
	}
	defer leave()
	if ended, _ := m.Store.Ended(ctx, key); ended {
		if err := m.Programs.Workspaces.Drop(context.WithoutCancel(ctx), key, repo); err != nil {
			m.Logger.Warn("cannot remove the worktree of a task that has ended", "key", key, "error", err)
		}
	}
}
