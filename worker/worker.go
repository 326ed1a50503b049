// Package worker wires Baton's workflows and activities to a Temporal client.
package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/samber/lo"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/baton/baton/activities"
	"github.com/baton/baton/activities/board"
	"github.com/baton/baton/activities/store"
	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
	"github.com/baton/baton/worker/config"
	"github.com/baton/baton/workflows"
)

// Options configure a worker.
type Options struct {
	Client    client.Client
	Namespace string
	// Home must not be in use by another worker.
	Home     config.Home
	Settings config.Settings
	// Bin is the program that agents call as "$BATON_BIN".
	Bin    string
	Logger *slog.Logger
}

// Worker runs tasks and their agents.
type Worker struct {
	store      *store.Store
	activities *activities.Activities
	pollers    []worker.Worker
	needs      []*dependency
	draining   atomic.Bool
}

// Start registers the search attributes that the namespace lacks, and starts to
// take work.
func Start(ctx context.Context, o Options) (_ *Worker, err error) {
	if err := registerAttributes(ctx, o.Client, o.Namespace); err != nil {
		return nil, err
	}
	w := &Worker{}
	if w.store, err = store.Open(o.Settings.StoreDir(o.Home)); err != nil {
		return nil, err
	}
	w.needs = []*dependency{
		{name: "the cluster", logger: o.Logger, probe: func(ctx context.Context) error { return describeNamespace(ctx, o.Client, o.Namespace) }},
	}
	w.activities, err = activities.New(activities.Options{
		Client: o.Client, Store: w.store, Logger: o.Logger,
		Worktrees: o.Home.Worktrees(), Scratch: o.Home.Scratch(), Clones: o.Home.Clones(), Bin: o.Bin,
		Environ: os.Environ(), PassEnv: o.Settings.PassEnv,
		Prices:   lo.MapValues(o.Settings.Prices, func(p config.Price, _ string) activities.Price { return activities.Price(p) }),
		Backends: lo.MapValues(o.Settings.Backends, func(b config.Backend, _ string) activities.Backend { return activities.Backend(b) }),
		Forge:    activities.Forge(o.Settings.Forge),
		Sandbox:  sandboxOf(o.Home, o.Settings),
		Snapshot: func(ctx context.Context, r api.Request) (*roles.Snapshot, error) {
			return snapshot(ctx, o.Home, w.store, r)
		},
		Apply: func(ctx context.Context, project string) error {
			return apply(ctx, o.Home, board.Client{Temporal: o.Client, Store: w.store, Project: project})
		},
	})
	if err != nil {
		return nil, errors.Join(err, w.store.Close())
	}

	options := worker.Options{
		// A cancel reaches an activity only in the reply to a heartbeat.
		MaxHeartbeatThrottleInterval: time.Second,
		// Enough for an agent that ignores SIGTERM to be killed and its work saved.
		WorkerStopTimeout: 20 * time.Second,
		// A busy machine can starve a workflow for the default second.
		DeadlockDetectionTimeout: 8 * time.Second,
	}
	tasks := worker.New(o.Client, api.TaskQueue, options)
	options.DisableWorkflowWorker, options.MaxConcurrentActivityExecutionSize = true, o.Settings.Worker.MaxAgents
	agents := worker.New(o.Client, api.AgentQueue, options)
	workflows.Register(tasks)
	w.activities.Register(tasks, agents)

	for _, poller := range []worker.Worker{tasks, agents} {
		if err := poller.Start(); err != nil {
			w.Stop()
			return nil, fmt.Errorf("start the worker: %w", err)
		}
		w.pollers = append(w.pollers, poller)
	}
	return w, nil
}

// Stop stops the running agents and saves their work. Their turns go on when a
// worker next runs.
func (w *Worker) Stop() {
	w.draining.Store(true)
	var stopping sync.WaitGroup
	for _, poller := range w.pollers {
		stopping.Go(poller.Stop)
	}
	stopping.Wait()
	// Neither holds anything that is not stored.
	_, _ = w.activities.Close(), w.store.Close()
}
