package renewal

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// watch reports the names that appear in the directories, or leave them, until ctx ends. An empty name stands for any.
func watch(ctx context.Context, running *sync.WaitGroup, dirs []string, report func(dir, name string)) error {
	w, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("it cannot be watched (%w); raise the sysctl fs.inotify.max_user_instances", err)
	}
	for _, dir := range dirs {
		if err := w.Add(dir); err != nil {
			_ = w.Close()
			return fmt.Errorf("it cannot be watched (%w); raise the sysctl fs.inotify.max_user_watches", err)
		}
	}
	running.Go(func() {
		defer w.Close()
		for {
			select {
			case <-ctx.Done():
				return
			case <-w.Errors:
				report("", "")
			case e := <-w.Events:
				if name := filepath.Base(e.Name); e.Has(fsnotify.Create) || e.Has(fsnotify.Remove) && name != firstLock {
					report(filepath.Dir(e.Name), name)
				}
			}
		}
	})
	return nil
}
