package prepare

import (
	"context"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/registries"
	"github.com/baton/baton/roles"
)

// learnHosts adds the project's remotes and registries to a snapshot, before any agent
// can write a lock file, and returns warnings.
func (a *Activities) learnHosts(ctx context.Context, snapshot *roles.Snapshot, p api.Placement) []string {
	if !a.Cluster && !a.Programs.Isolated() {
		return nil
	}
	dir := a.Projects.Dir(ctx, snapshot.Project)
	var err error
	if snapshot.Hosts, err = registries.OfProject(ctx, dir, p.Workspace, !p.Remote.Cloned && a.Programs.Projects.Trusts(dir)); err != nil {
		return []string{"the project's lock files could not be read, so the sandbox may refuse a registry that only they name: " + err.Error()}
	}
	return nil
}
