package activities

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/tree"
)

// This file is which work a worker takes, and which it leaves to others.

// draining reports whether the activity's worker is shutting down.
func draining(ctx context.Context) bool {
	select {
	case <-activity.GetWorkerStopChannel(ctx):
		return true
	default:
		return false
	}
}

// Backends lists the backends whose turns this worker should take now. The only
// worker takes them all, so that a missing program is an error and not a wait.
func (a *Activities) Backends() []string {
	return append(lo.FilterMap(a.agents().CLIs(), func(cli AgentCLI, _ int) (string, bool) {
		return cli.Name, !a.opts.Cluster || a.agents().installed(cli)
	}), api.BackendCommand)
}

// installed takes a relative path on trust, since that is found in each project.
func (m Agents) installed(cli AgentCLI) bool {
	_, err := cli.Find(m.Path)
	return err == nil || strings.Contains(cli.Command[0], "/") && !filepath.IsAbs(cli.Command[0])
}

// leaves reports whether the backend's turns are for other workers than this one.
func (m Agents) leaves(backend string) bool {
	return m.elsewhere != nil && backend != api.BackendCommand &&
		!slices.ContainsFunc(m.CLIs(), func(cli AgentCLI) bool { return cli.Name == backend && m.installed(cli) })
}

// offered reports whether any worker of the cluster is known to have the backend.
func (a *Activities) offered(backend string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	offered, _ := tree.Offered(ctx, a.opts.Client, backend)
	return offered
}

// CheckBackend implements [tools.Host].
func (t *attempt) CheckBackend(role api.Role) error {
	if t.opts.Cluster || role.Grant.Backend == "" {
		return nil
	}
	_, err := backendOf(t.backends, role)
	return err
}

// decline returns why this worker should not begin a turn that it was given.
func (a *Activities) decline(backend string) *api.Error {
	if a.agents().leaves(backend) {
		return api.Errorf(api.CodeAgentMissing, "a worker has just lost the program of backend %s", backend)
	}
	return nil
}

// inSlot makes an activity other than a turn count towards MaxAgents.
func inSlot[In, Out any](a *Activities, fn func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (out Out, _ error) {
		if !a.slots.TryAcquire(1) {
			return out, temporal.NewApplicationErrorWithOptions(fmt.Sprintf("all %d agent slots of a worker were in use", a.opts.MaxAgents), "",
				temporal.ApplicationErrorOptions{NextRetryDelay: time.Millisecond, Category: temporal.ApplicationErrorCategoryBenign})
		}
		defer a.slots.Release(1)
		return fn(ctx, in)
	}
}
