package cli

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/tree"
	"github.com/baton/baton/starter"
	"github.com/baton/baton/starter/internal/live"
)

// lastLook is how long a command that was interrupted tries to read its tasks.
const lastLook = 2 * time.Second

// watch shows a task's progress until it ends. After Ctrl-C it returns the task
// as it stands.
func (a *app) watch(ctx context.Context, c *starter.Client, id string) (api.Task, error) {
	tasks, err := a.watchAll(ctx, c, []string{id})
	if errors.Is(err, context.Canceled) {
		err = api.Errorf(api.CodeInterrupted, "task %s goes on. %s", id, reattach(id))
	}
	return tasks[0], err
}

// watchAll is [app.watch] for several tasks.
func (a *app) watchAll(ctx context.Context, c *starter.Client, ids []string) ([]api.Task, error) {
	w := &watcher{app: a, client: c, heard: make(chan struct{}), followed: map[string]bool{}}
	tasks, err := w.watch(ctx, ids)
	if !errors.Is(err, context.Canceled) {
		return tasks, err
	}
	a.note("Detached.")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastLook)
	defer cancel()
	latest, lookErr := eachTask(ctx, ids, c.Show)
	if lookErr != nil {
		return tasks, err
	}
	for _, task := range latest {
		w.tell(task)
	}
	return latest, nil
}

// A watcher shows how tasks are going on stderr: as a live tree on a terminal, and
// otherwise as a line for each change.
type watcher struct {
	*app
	client *starter.Client
	screen *live.Screen  // nil without a terminal
	heard  chan struct{} // of a task that is followed

	mu       sync.Mutex
	seen     progress
	followed map[string]bool
}

func (w *watcher) watch(ctx context.Context, ids []string) ([]api.Task, error) {
	if !w.json {
		w.screen = live.Open(w.Stderr, ids)
	}
	if stderr := w.Stderr; w.screen != nil {
		w.Stderr, w.seen.terse = w.screen, true // The client's warnings go above the tree too.
		defer func() {
			w.screen.Close()
			w.Stderr = stderr
		}()
	}
	ctx, stop := context.WithCancel(ctx)
	var glancing sync.WaitGroup
	defer glancing.Wait()
	defer stop()
	glancing.Go(func() { w.glance(ctx, ids[min(len(ids), maxWatched):]) })

	return eachTask(ctx, ids, func(ctx context.Context, id string) (api.Task, error) {
		task, err := w.client.Wait(ctx, id, func(task api.Task) {
			w.show(task, true)
			select {
			case w.heard <- struct{}{}:
			default:
			}
		})
		if err == nil {
			w.show(task, true)
		}
		return task, err
	})
}

// glance looks at tasks in turn until each has ended or is followed. One of them
// may need a person long before that. It keeps step with the followers, so that it
// does not start an engine that has been stopped.
func (w *watcher) glance(ctx context.Context, ids []string) {
	for ; len(ids) > 0; ids = ids[1:] {
		select {
		case <-ctx.Done():
			return
		case <-w.heard:
		}
		// An error is left to be reported when the task is followed.
		if task, err := w.client.Show(tree.Briefly(ctx), ids[0]); err != nil || w.show(task, false) && !task.Status.Ended() {
			ids = append(ids, ids[0])
		}
	}
}

// show reports whether it took the task. It drops a glance at one that is followed,
// which could be the older news.
func (w *watcher) show(task api.Task, followed bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.followed[task.ID] && !followed {
		return false
	}
	w.followed[task.ID] = followed
	if w.screen != nil {
		w.screen.Update(task)
	}
	w.tell(task)
	return true
}

func (w *watcher) tell(task api.Task) {
	var lines []string
	for _, line := range w.seen.news(task) {
		lines = append(lines, time.Now().Format(time.TimeOnly)+" "+line)
	}
	if len(lines) > 0 {
		w.note("%s", strings.Join(lines, "\n"))
	}
}
