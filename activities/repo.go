package activities

import (
	"context"

	"github.com/baton/baton/activities/internal/workspace"
	"github.com/baton/baton/roles"
)

// projectRepo returns a project's repository as owner/name: its `repo` setting, else
// its remote origin if that is on the forge, else "". It does not call the forge.
func (a *Activities) projectRepo(ctx context.Context, project string, settings roles.Settings) string {
	if settings.Repo != "" || a.opts.Forge.Kind == "" {
		return settings.Repo
	}
	for _, address := range workspace.Origin(ctx, project) {
		if name := a.opts.Forge.RepoAt(address); name != "" {
			return name
		}
	}
	return ""
}
