package worker

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"
)

const (
	// probeTimeout is how long the cluster or the store may take before it counts as away.
	probeTimeout = 3 * time.Second
	// probeAge is how long one probe answers for, so that callers cannot load either.
	probeAge = time.Second
)

// ready returns why the worker cannot do work now, if it cannot. The causes name
// hosts and paths, so they go to the log and not into the error.
func (w *Worker) ready(ctx context.Context) error {
	if w.draining.Load() {
		return errors.New("draining")
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	for _, d := range w.needs {
		if !d.answers(ctx) {
			return errors.New(d.name + " is away")
		}
	}
	return nil
}

// A dependency is something that the worker cannot work without. It is probed only
// when somebody asks, and once at a time, since a dead mount never answers.
type dependency struct {
	name   string
	probe  func(context.Context) error
	logger *slog.Logger

	mu     sync.Mutex
	latest *probing
}

type probing struct {
	done chan struct{} // closed when err is set
	err  error
}

func (d *dependency) answers(ctx context.Context) bool {
	p := d.current(context.WithoutCancel(ctx))
	select {
	case <-p.done:
		return p.err == nil
	case <-ctx.Done():
		return false
	}
}

func (d *dependency) current(ctx context.Context) *probing {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.latest != nil {
		return d.latest
	}
	p := &probing{done: make(chan struct{})}
	d.latest = p
	go func() {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		if p.err = d.probe(ctx); p.err != nil {
			d.logger.Warn("not ready: "+d.name+" is away", "error", p.err)
		}
		close(p.done)
		time.Sleep(probeAge)
		d.mu.Lock()
		defer d.mu.Unlock()
		d.latest = nil
	}()
	return p
}
