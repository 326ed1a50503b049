package backends

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/tree"
)

// This file is which backends' turns a worker takes, and which it leaves to others.

// Among returns the set of a worker that shares the work with others.
func (m Set) Among(c client.Client) Set {
	m.elsewhere = func(backend string) bool {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		offered, _ := tree.Offered(ctx, c, backend)
		return offered
	}
	return m
}

// Taken lists the backends whose turns this worker should take now. The only
// worker takes them all, so that a missing program is an error and not a wait.
func (m Set) Taken() []string {
	return append(lo.FilterMap(m.CLIs(), func(cli agent.CLI, _ int) (string, bool) {
		return cli.Name, m.elsewhere == nil || m.installed(cli)
	}), api.BackendCommand)
}

// installed takes a relative path on trust, since that is found in each project.
func (m Set) installed(cli agent.CLI) bool {
	_, err := cli.Find(m.Path)
	return err == nil || strings.Contains(cli.Command[0], "/") && !filepath.IsAbs(cli.Command[0])
}

// Leaves reports whether the backend's turns are for other workers than this one.
func (m Set) Leaves(backend string) bool {
	return m.elsewhere != nil && backend != api.BackendCommand &&
		!slices.ContainsFunc(m.CLIs(), func(cli agent.CLI) bool { return cli.Name == backend && m.installed(cli) })
}
