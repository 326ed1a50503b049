package activities

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/activities/internal/agent"
	"github.com/baton/baton/activities/internal/process"
	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
	"github.com/baton/baton/roles"
)

// chooseAgent settles the backend and the model of a request's root.
func (a *Activities) chooseAgent(snapshot *roles.Snapshot, role api.Role, r api.Request) api.Role {
	role.Grant.Backend = cmp.Or(r.Backend, role.Grant.Backend)
	if r.Model != "" {
		role.Grant.Model = snapshot.Model(r.Model)
	}
	role.Grant = policy.Inherit(api.Grant{}, role.Grant)
	return role
}

// checkRoles is [CheckRoles] for this worker.
func (a *Activities) checkRoles(snapshot *roles.Snapshot, root api.Role) (warnings []string, err error) {
	return nil, CheckRoles(snapshot, root, process.Getenv(a.opts.Environ, "PATH"))
}

// CheckRoles reports a role that the root could delegate to, or the root's own,
// whose agent could not start on a worker with the given PATH.
func CheckRoles(snapshot *roles.Snapshot, root api.Role, path string) error {
	backends := agent.Backends(nil, nil)
	type use struct {
		role    *roles.Role
		backend string
	}
	seen := map[use]bool{}

	root.Grant = policy.Inherit(api.Grant{}, root.Grant)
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
			if err != nil {
				return err
			}
			members := r.Team
			if r.Plan {
				members = lo.Uniq(lo.Map(snapshot.Plan, func(s roles.Step, _ int) string { return s.Role }))
			} else if err := backend.Check(written, snapshot.Project, path); err != nil {
				return err
			}
			for _, name := range members {
				member := snapshot.Contract(lo.Must(snapshot.Role(name)))
				member.Grant = policy.Inherit(r.Grant, member.Grant)
				below = append(below, member)
			}
		}
		level = below
	}
	return nil
}

func backendOf(backends map[string]agent.Backend, r api.Role) (agent.Backend, error) {
	if backend, ok := backends[r.Grant.Backend]; ok {
		return backend, nil
	}
	known := slices.Sorted(maps.Keys(backends))
	return nil, fmt.Errorf("role %s: %w", r.Name,
		api.Errorf(api.CodeBadArgument, "there is no backend %q; use one of %s", r.Grant.Backend, strings.Join(known, ", ")).Allowing(known))
}
