package activities

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/policy"
	"github.com/baton/baton/roles"
)

// Agents is what can run a role on a machine.
type Agents struct {
	Path   string // the worker's PATH
	Custom map[string]Backend
	// elsewhere reports whether another worker has a backend. It is nil if there can be none.
	elsewhere func(backend string) bool
}

// AgentCLI is a backend that drives one program.
type AgentCLI = agent.CLI

func (a *Activities) agents() Agents {
	m := Agents{Path: process.Getenv(a.opts.Environ, "PATH"), Custom: a.opts.Backends}
	if a.opts.Cluster {
		m.elsewhere = a.offered
	}
	return m
}

// CLIs lists every agent CLI, installed or not, in order of preference.
func (m Agents) CLIs() []AgentCLI { return agent.CLIs(m.Custom) }

// asRoot gives a grant that names no backend the first agent CLI that a worker has.
func (m Agents) asRoot(g api.Grant) api.Grant {
	first, _ := lo.Find(m.CLIs(), func(cli AgentCLI) bool {
		_, err := cli.Find(m.Path)
		return err == nil || m.elsewhere != nil && m.elsewhere(cli.Name)
	})
	return policy.Inherit(api.Grant{Fallback: lo.Ternary(first.Name == api.BackendClaude, "", first.Name)}, g)
}

// chooseAgent settles the backend and the model of a request's root.
func (a *Activities) chooseAgent(snapshot *roles.Snapshot, role api.Role, r api.Request) api.Role {
	if r.Backend != "" && role.Grant.Backend != "" && r.Backend != role.Grant.Backend {
		role.Grant.Model = "" // It was chosen for the other backend.
	}
	role.Grant.Backend = cmp.Or(r.Backend, role.Grant.Backend)
	if r.Model != "" {
		role.Grant.Model = snapshot.Model(r.Model)
	}
	role.Grant = a.agents().asRoot(role.Grant)
	return role
}

func (a *Activities) checkRoles(ctx context.Context, snapshot *roles.Snapshot, root api.Role) (warnings []string, err error) {
	here := *snapshot
	here.Project = a.opts.Projects.dir(ctx, snapshot.Project)
	return a.agents().CheckRoles(&here, root)
}

// Judge says what stands between a role, on its own, and the backend that it would
// get as a root. One that names none may get another from a parent, so nothing is
// an error for it; nor is a backend that only another machine may have.
func (m Agents) Judge(role *roles.Role) (warnings []string, err error) {
	root := api.Role{Name: role.Name, Grant: m.asRoot(api.Grant{Backend: role.Backend})}
	backend, err := backendOf(agent.Backends(nil, m.Custom), root)
	if err == nil {
		warnings, err = agent.Limits(root.Grant.Backend, backend, role)
	}
	if err != nil && (backend == nil || role.Backend == "") {
		return append(warnings, err.Error()), nil
	}
	return warnings, err
}

// CheckRoles reports a role that the root could delegate to, or the root's own,
// whose agent could not start or could not be held to the role's limits.
func (m Agents) CheckRoles(snapshot *roles.Snapshot, root api.Role) (warnings []string, _ error) {
	backends := agent.Backends(nil, m.Custom)
	type use struct {
		role    *roles.Role
		backend string
	}
	seen := map[use]bool{}

	root.Grant = m.asRoot(root.Grant)
	level := []api.Role{root}
	for depth := 0; depth <= root.Limits.Depth && len(level) > 0; depth++ {
		var below []api.Role
		for _, r := range level {
			written := lo.Ternary(depth == 0, snapshot.Roles[0], lo.Must(snapshot.Role(r.Name)))
			if seen[use{written, r.Grant.Backend}] {
				continue
			}
			seen[use{written, r.Grant.Backend}] = true
			backend, err := backendOf(backends, r)
			left := m.leaves(r.Grant.Backend)
			if err != nil && !left {
				return nil, err
			}
			members := r.Team
			switch {
			case r.Plan:
				members = lo.Uniq(lo.Map(snapshot.Plan, func(s roles.Step, _ int) string { return s.Role }))
			case left: // The worker that takes its turn judges it.
				if !m.elsewhere(r.Grant.Backend) {
					warnings = append(warnings, fmt.Sprintf("no worker had the backend %s of role %s when the task began; its turns wait for one", r.Grant.Backend, r.Name))
				}
			default:
				gaps, err := agent.Limits(r.Grant.Backend, backend, written)
				if err = cmp.Or(err, backend.Check(written, snapshot.Project, m.Path)); err != nil {
					return nil, err
				}
				warnings = append(warnings, gaps...)
			}
			for _, name := range members {
				member := snapshot.Contract(lo.Must(snapshot.Role(name)))
				member.Grant = policy.Inherit(r.Grant, member.Grant)
				below = append(below, member)
			}
		}
		level = below
	}
	return warnings, nil
}

func backendOf(backends map[string]agent.Backend, r api.Role) (agent.Backend, error) {
	if backend, ok := backends[r.Grant.Backend]; ok {
		return backend, nil
	}
	known := slices.Sorted(maps.Keys(backends))
	return nil, fmt.Errorf("role %s: %w", r.Name,
		api.Errorf(api.CodeBadArgument, "there is no backend %q; use one of %s", r.Grant.Backend, strings.Join(known, ", ")).Allowing(known))
}
