//go:build bench

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/e2e/scripted/registry"
)

// measureSetupCache alternates `npm ci`, with a warm cache and no sandbox, and a task in the same project.
// A task's time is from its creation to the start of its agent, so it has the worktree and the sandbox too.
func measureSetupCache(w *world) [][]float64 {
	const packages, filesEach = 250, 20
	r, needs := registry.New(w.t), map[string]string{}
	for i := range packages {
		name, files := fmt.Sprint("package-", i), map[string]string{}
		for j := range filesEach {
			files[fmt.Sprintf("lib%d/file%d.js", j%3, j)] = strings.Repeat(fmt.Sprintf("exports.value%d = %d\n", i, j), 20*(j+1))
		}
		r.AddNPM(name, files)
		needs[name] = "1.0.0"
	}
	w.confine("")
	w.withManagers(r)
	w.write(".gitignore", "node_modules\n")
	w.write("package.json", `{"scripts": {"test": "true"}, "dependencies": `+string(lo.Must(json.Marshal(needs)))+"}")
	w.shell("npm install")
	w.commit("Add the packages")
	w.baton("init").ok()
	w.role("user", fmt.Sprintf(`mark "ready-$BATON_TASK_ID"; [ "$(ls node_modules | wc -l)" = %d ]`, packages))
	w.run("--role", "user", "Go.").done()

	series := make([][]float64, 3)
	for range 7 {
		w.shell("rm -r node_modules")
		npm := secondsFor(func() { w.shell("npm ci --prefer-offline") })
		task := w.run("--role", "user", "Go.").done()
		ready := w.markedAt("ready-" + task.ID).Sub(task.CreatedAt)
		require.Greater(w.t, ready, time.Duration(0))
		series[0], series[1], series[2] = append(series[0], ready.Seconds()/npm), append(series[1], ready.Seconds()), append(series[2], npm)
	}
	return series
}
