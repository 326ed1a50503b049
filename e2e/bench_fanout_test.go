//go:build bench

package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/baton/baton/api"
)

// fanOutWidth is how many steps of a fan-out run at once.
const fanOutWidth = 16

// stepsRun makes a program, with no shell round it, the agent of a plan's steps.
func (w *world) stepsRun(argv ...string) {
	w.write(".baton/roles/step.yaml", fmt.Sprintf("backend: command\ncommand: ['%s']\n", strings.Join(argv, "', '")))
}

// flatPlan returns the arguments that run independent steps, width of them at once.
func (w *world) flatPlan(steps, width int) []string {
	return w.planFile(fmt.Sprint("max_concurrent_subagents: ", width), lo.Times(steps, func(i int) string { return fmt.Sprint("s", i) })...)
}

// runFlat runs such a plan as a person would, watching it to its end.
func (w *world) runFlat(steps, width int) {
	require.Len(w.t, w.run(w.flatPlan(steps, width)...).done().Children, steps)
}

// bareFanOut is the baseline: the least that a fan-out on Temporal could do. It has
// no budget, labels, heartbeat, supervisor, transcript or record, and nobody watches it.
func bareFanOut(ctx workflow.Context, steps int, program string) (err error) {
	selector := workflow.NewSelector(ctx)
	for started, ended := 0, 0; ended < steps && err == nil; ended++ {
		for ; started < min(steps, ended+fanOutWidth); started++ {
			child := workflow.ExecuteChildWorkflow(ctx, bareStep, program, fmt.Sprint("s", started))
			selector.AddFuture(child, func(f workflow.Future) { err = f.Get(ctx, new(string)) })
		}
		selector.Select(ctx)
	}
	return err
}

func bareStep(ctx workflow.Context, program, prompt string) (result string, err error) {
	ctx = workflow.WithStartToCloseTimeout(ctx, patience)
	err = workflow.ExecuteActivity(ctx, bareTurn, program, prompt).Get(ctx, &result)
	return result, err
}

func bareTurn(ctx context.Context, program, prompt string) (string, error) {
	cmd := exec.CommandContext(ctx, program)
	cmd.Stdin = strings.NewReader(prompt)
	result, err := cmd.Output()
	return string(result), err
}

// baseline starts a worker, and returns what runs a [bareFanOut] on it.
func (w *world) baseline(program string) func(steps int) {
	const queue = "bare-fan-out"
	c := w.temporal()
	bare := worker.New(c, queue, worker.Options{})
	bare.RegisterWorkflow(bareFanOut)
	bare.RegisterWorkflow(bareStep)
	bare.RegisterActivity(bareTurn)
	require.NoError(w.t, bare.Start())
	w.t.Cleanup(bare.Stop)
	return func(steps int) {
		run, err := c.ExecuteWorkflow(w.t.Context(), client.StartWorkflowOptions{TaskQueue: queue}, bareFanOut, steps, program)
		require.NoError(w.t, err)
		require.NoError(w.t, run.Get(w.t.Context(), nil))
	}
}

// measureFanOut alternates with the baseline, on one engine.
func measureFanOut(world *world) []float64 {
	const steps = 300
	w, program := world.outsideGit(), filepath.Join(toolsDir, "true")
	w.machineSettings(fmt.Sprintf("worker: {max_agents: %d}", fanOutWidth))
	w.stepsRun(program)
	bare, engine := w.baseline(program), w.engine().PID
	bare(fanOutWidth)
	w.runFlat(fanOutWidth, fanOutWidth)
	return lo.Times(3, func(int) float64 {
		letSettle()
		base := w.timed("bare SDK", func() { bare(steps) }, engine)
		letSettle()
		return w.timed("Baton", func() { w.runFlat(steps, fanOutWidth) }, engine) / base
	})
}

// measureWaiting returns the engine's child processes, share of a core and memory
// while a plan's steps all wait for an answer.
func measureWaiting(world *world) [][]float64 {
	const tasks, window = api.MaxChildren, 5 * time.Second
	w := world.outsideGit()
	w.role("step", `must ask_user '{"question": "May I?"}'`)
	c, engine := w.temporal(), w.engine().PID
	id := w.detach(w.flatPlan(tasks, tasks)...)
	waiting := func() int64 {
		count, err := c.CountWorkflow(w.t.Context(), &workflowservice.CountWorkflowExecutionsRequest{
			Query: fmt.Sprintf("ParentWorkflowId = '%s' AND %s = '%s'", id, api.AttrStatus, api.StatusWaiting),
		})
		require.NoError(w.t, err)
		return count.GetCount()
	}
	for n := waiting(); n < tasks; n = waiting() {
		w.eventually("more questions", func() bool { time.Sleep(time.Second); return waiting() > n })
	}
	time.Sleep(3 * window) // The server has yet to drop the time-outs of the last turns.

	var processes, cpu, memory []float64
	for range 3 {
		before := w.cpuSeconds(engine)
		time.Sleep(window)
		cpu = append(cpu, (w.cpuSeconds(engine)-before)/window.Seconds())
		memory = append(memory, float64(w.stat(engine).ResidentMemory()))
		all, err := procfs.AllProcs()
		require.NoError(w.t, err)
		processes = append(processes, float64(lo.CountBy(all, func(p procfs.Proc) bool {
			stat, err := p.Stat()
			return err == nil && stat.PPID == engine
		})))
	}
	return [][]float64{processes, cpu, memory}
}
