//go:build bench

package e2e

import (
	"flag"
	"path/filepath"
	"strings"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
)

var finishedTasks = flag.Int("finished-tasks", 1000, "how many tasks have ended before the dashboard is measured")

// measureDashboard times the first page with its style sheet and its script. Every
// task is a root, which is the most that the page could have to list.
func measureDashboard(w *world) []float64 {
	const batch = 50
	w = w.at(filepath.Join(w.dir, "plain")) // Outside git, tasks are quicker to make.
	w.trust()
	w.role("idler", ":")
	for left := *finishedTasks; left > 0; left -= batch {
		w.write("tasks.yaml", "tasks:\n"+strings.Repeat("- {prompt: Go., role: idler}\n", min(left, batch)))
		w.run("--file", w.path("tasks.yaml")).ok()
	}
	d := w.dashboard()
	return lo.Times(15, func(int) float64 {
		var page string
		took := secondsFor(func() { page, _, _ = d.page("/"), d.page("/static/style.css"), d.page("/static/live.js") })
		require.Contains(w.t, page, "All tasks")
		return took
	})
}
