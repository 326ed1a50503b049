package prepare

import (
	"context"

	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
)

// forked is what a root takes over from the task that it is a fork of.
type forked struct {
	api.Fork
	checks   api.Text
	snapshot string
	remote   api.Remote
	work     api.Workspace
}

// forkRoot returns the snapshot and the role of a root that is a fork.
func (a *Activities) forkRoot(ctx context.Context, r api.Request) (_ *roles.Snapshot, role api.Role, _ *forked, err error) {
	original, fork, err := a.Forks.Of(ctx, r.Fork)
	if err != nil {
		return nil, role, nil, err
	}
	// Read this way, it is refused if the project is another or is no longer trusted.
	snapshot, err := a.Snapshot(ctx, api.Request{Project: r.Project, Snapshot: original.Snapshot})
	if err != nil {
		return nil, role, nil, err
	}
	written, err := snapshot.RoleOf(original.Spec)
	if err != nil {
		return nil, role, nil, err
	}
	snapshot.Plan, snapshot.Roles = nil, append([]*roles.Role{written}, snapshot.Roles...)
	// A child's budget may count on its parent's to cut it down, and a fork has no parent.
	if role = original.Role; original.Parent != "" {
		role.Grant.Budget = min(role.Grant.Budget, snapshot.Root().Grant.Budget)
	}
	return snapshot, role, &forked{*fork, original.Checks, original.Snapshot, original.Remote, original.Work.Workspace}, nil
}
