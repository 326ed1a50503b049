//go:build bench

package e2e

import (
	"slices"

	"github.com/samber/lo"
)

// measureSandbox compares whole runs of one turn, with the sandbox and without, in
// alternation. Each sample is a difference of medians, since one pair is mostly noise.
func measureSandbox(w *world) []float64 {
	open := newWorld(w.t)
	w.confine("")
	runNothing(w)
	runNothing(open)
	return lo.Times(3, func(int) float64 {
		var with, without []float64
		for range 15 {
			with, without = append(with, runNothing(w)), append(without, runNothing(open))
		}
		slices.Sort(with)
		slices.Sort(without)
		return byMedian.of(with) - byMedian.of(without)
	})
}
