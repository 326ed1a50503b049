//go:build bench

package e2e

import (
	"fmt"
	"strings"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
)

// measurePlan returns how many times its critical path a layered plan takes.
func measurePlan(w *world) []float64 {
	const layers, width, seconds = 5, 3, 4
	runNothing(w)
	w.role("step", fmt.Sprintf(`echo edited >"$BATON_TASK_ID"; sleep %d`, seconds))
	var steps, before []string
	for layer := range layers {
		names := lo.Times(width, func(i int) string { return fmt.Sprintf("s%d-%d", layer, i) })
		for _, name := range names {
			steps = append(steps, fmt.Sprintf("%s, depends_on: [%s]", name, strings.Join(before, ", ")))
		}
		before = names
	}
	args := w.planFile("", steps...)
	return lo.Times(3, func(int) float64 {
		var branch string
		took := secondsFor(func() { branch = w.run(args...).done().Branch })
		require.Len(w.t, w.branchFiles(branch), layers*width+1)
		return took / (layers * seconds)
	})
}
