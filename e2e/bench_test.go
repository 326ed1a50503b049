//go:build bench

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// A figure is one row of docs/performance.md. To add one, write a function that
// takes samples in a new world, and list it in figures.
type figure struct {
	name    string
	unit    unit
	target  float64 // the most that the summary may be
	summary summary
	measure func(*world) []float64
}

// A unit is how a figure is printed. Samples are seconds, bytes or ratios.
type unit struct {
	format string
	size   float64
}

func (u unit) show(sample float64) string { return fmt.Sprintf(u.format, sample/u.size) }

type summary struct {
	name string
	of   func(sorted []float64) float64
}

var (
	inMillis    = unit{"%.0f ms", 1e-3}
	inSeconds   = unit{"%.2f s", 1}
	inMegabytes = unit{"%.0f MB", 1e6}
	asRatio     = unit{"%.2f times", 1}

	byMedian = summary{"median", func(s []float64) float64 { return (s[(len(s)-1)/2] + s[len(s)/2]) / 2 }}
	byWorst  = summary{"worst", slices.Max[[]float64]}
)

var figures = []figure{
	{"hand-back", inMillis, 0.250, byMedian, measureHandBack},
	{"warm run", inSeconds, 0.5, byMedian, measureWarmRun},
	{"cold run", inSeconds, 3, byMedian, measureColdRun},
	{"recovery", inSeconds, 20, byWorst, measureRecovery},
	{"cancel", inSeconds, 10, byWorst, measureCancel},
	{"idle memory", inMegabytes, 250e6, byWorst, measureIdleMemory},
	{"wake", inMillis, 0.5, byMedian, measureWake},
	{"claim", asRatio, 3, byMedian, measureClaim},
	{"claim on a full board", asRatio, 1.5, byMedian, measureFullBoard},
	{"plan", asRatio, 1.15, byMedian, measurePlan},
	{"sandbox", inMillis, 0.050, byMedian, measureSandbox},
}

// TestBench measures one figure at a time. A missed target is printed and fails
// nothing, since it may be the machine's doing.
func TestBench(t *testing.T) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s/%s, %d cores\nFigure\tMeasured\tTarget\tVerdict\tSamples\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	var rows []string
	for _, f := range figures {
		t.Run(f.name, func(t *testing.T) {
			samples := slices.Sorted(slices.Values(f.measure(newWorld(t))))
			require.NotEmpty(t, samples)
			require.Positive(t, samples[0])
			measured := f.summary.of(samples)
			rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s\t%s of %d, from %s to %s\n",
				f.name, f.unit.show(measured), f.unit.show(f.target), lo.Ternary(measured <= f.target, "met", "MISSED"),
				f.summary.name, len(samples), f.unit.show(samples[0]), f.unit.show(slices.Max(samples))))
		})
	}
	fmt.Fprintln(table, strings.Join(rows, ""))
	require.NoError(t, table.Flush())
}

func secondsFor(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

// markedAt waits for a mark and returns when it was written, so that neither
// polling nor starting a program that tells the time is measured.
func (w *world) markedAt(name string) time.Time {
	w.t.Helper()
	w.awaitMark(name)
	info, err := os.Stat(filepath.Join(w.marks, name))
	require.NoError(w.t, err)
	return info.ModTime()
}

func measureHandBack(w *world) []float64 {
	const children = 15
	w.role("editor", `n=$(cat); echo edited >"file-$n"; mark "ended-$n"`)
	w.role("boss", fmt.Sprintf(`mark "resumed-$BATON_RESUMES"
		[ "$BATON_RESUMES" = %d ] || must assign_editor "{\"task\": \"$BATON_TURN\"}"`, children), "team: [editor]")
	root := w.run("--role", "boss", "Go.").done()
	require.Len(w.t, w.branchFiles(root.Branch), children+1)
	return lo.Times(children, func(i int) float64 {
		return w.markedAt(fmt.Sprint("resumed-", i+1)).Sub(w.markedAt(fmt.Sprint("ended-", i+1))).Seconds()
	})
}

func runNothing(w *world) float64 {
	w.role("idler", ":")
	return secondsFor(func() { w.run("--role", "idler", "Go.").done() })
}

func measureWarmRun(w *world) []float64 {
	runNothing(w)
	return lo.Times(15, func(int) float64 { return runNothing(w) })
}

func measureColdRun(w *world) []float64 {
	return lo.Times(5, func(int) float64 {
		fresh := newWorld(w.t)
		defer fresh.baton("down")
		return runNothing(fresh)
	})
}

func measureRecovery(w *world) []float64 {
	w.role("sitter", `mark attempts; mark "attempt-$(($(wc -l <"$MARKS/attempts")))"; hang`)
	w.detach("--role", "sitter", "Go.")
	w.awaitMark("attempt-1")
	return lo.Times(3, func(i int) float64 {
		killed := time.Now()
		w.killEngine()
		w.engine()
		return w.markedAt(fmt.Sprint("attempt-", i+2)).Sub(killed).Seconds()
	})
}

func measureCancel(w *world) []float64 {
	const agents = 4
	w.role("mule", `trap '' TERM; mark "pids-$(cat)" $$; hang`)
	w.role("foreman", `n=$(cat); create "$n" mule; create "$n" mule`, "team: [mule]")
	w.role("boss", `n=$(cat); create "$n" foreman; create "$n" foreman`, "team: [foreman]")
	return lo.Times(3, func(i int) float64 {
		id := w.detach("--role", "boss", strconv.Itoa(i))
		pids := w.awaitPIDs(fmt.Sprint("pids-", i), agents)
		return secondsFor(func() {
			require.Equal(w.t, api.StatusCancelled, w.cancel(id).Status)
			w.awaitGone(pids...)
		})
	})
}

func measureIdleMemory(w *world) []float64 {
	runNothing(w)
	pid := strconv.Itoa(w.engine().PID)
	return lo.Times(3, func(int) float64 {
		time.Sleep(10 * time.Second)
		out, err := exec.Command("ps", "-o", "rss=", "-p", pid).Output()
		require.NoError(w.t, err)
		kibibytes, err := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
		require.NoError(w.t, err)
		return kibibytes * 1024
	})
}
