//go:build bench

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// These run on a cluster, because only there is a worker a process of its own.

// benchCrew returns workers that are ready for a plan outside git.
func (c *cluster) benchCrew(t testing.TB, workers, slots int) *crew {
	f := c.crew(t, workers, fmt.Sprintf("worker: {max_agents: %d}", slots))
	f.leaveGit()
	f.stepsRun("true")
	// The server takes a moment to know a new namespace's search attributes.
	f.eventually("a first plan", func() bool { return f.run(f.flatPlan(workers, workers)...).code == 0 })
	return f
}

// measureGrowth compares the largest plan with a tenth of it, in time and in the
// most memory that the worker ever held. Each plan has a new worker.
func measureGrowth(w *world) [][]float64 {
	c := startCluster(w.t)
	run := func(steps int) (seconds, memory float64) {
		f := c.benchCrew(w.t, 1, fanOutWidth)
		worker := f.workers[0]
		defer worker.kill()
		seconds = f.timed(fmt.Sprint(steps, " steps"), func() { f.runFlat(steps, fanOutWidth) }, worker.pid())
		status, err := lo.Must(procfs.NewProc(worker.pid())).NewStatus()
		require.NoError(w.t, err)
		w.t.Logf("the worker held at most %s", inMegabytes.show(float64(status.VmHWM)))
		return seconds, float64(status.VmHWM)
	}
	fewTime, fewMemory := run(api.MaxChildren / 10)
	manyTime, manyMemory := run(api.MaxChildren)
	return [][]float64{{manyTime / fewTime}, {manyMemory / fewMemory}}
}

func measureMoreWorkers(w *world) []float64 {
	const steps, width = 48, 24 // The turns of the next round wait in the queue.
	c := startCluster(w.t)
	run := func(workers int) float64 {
		f := c.benchCrew(w.t, workers, 4)
		f.stepsRun("sleep", "2")
		return f.timed(fmt.Sprint("workers: ", workers), func() { f.runFlat(steps, width) })
	}
	return []float64{run(1) / run(3)}
}

// measureTakeover kills whichever of three workers runs a turn, and starts it again
// once the turn runs on another.
func measureTakeover(w *world) []float64 {
	f := startCluster(w.t).benchCrew(w.t, 3, 4)
	f.role("sitter", `mark attempts; mark "attempt-$(($(wc -l <"$MARKS/attempts")))" "$WORKER"; hang`)
	f.detach("--role", "sitter", "Go.")
	return lo.Times(3, func(i int) float64 {
		victim := f.worker(f.awaitMark(fmt.Sprint("attempt-", i+1)))
		killed := time.Now()
		victim.kill()
		defer victim.start()
		return f.markedAt(fmt.Sprint("attempt-", i+2)).Sub(killed).Seconds()
	})
}
