package worker

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/baton/baton/activities/store"
	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
	"github.com/baton/baton/worker/config"
)

// snapshot reads the roles and settings that a request's tree will run with.
func snapshot(_ context.Context, home config.Home, _ *store.Store, r api.Request) (*roles.Snapshot, error) {
	if !filepath.IsAbs(r.Project) {
		return nil, api.Errorf(api.CodeProjectNotFound, "project must be the absolute path of a directory on the worker, not %q", api.Title(r.Project))
	}
	dir, err := config.FindProject(r.Project)
	if err != nil {
		return nil, err
	}
	project, err := config.OpenProject(home, dir, r.Settings)
	if err != nil {
		return nil, err
	}
	s, err := project.Roles.Snapshot(cmp.Or(r.Role, api.DefaultRole), project.Settings.Settings)
	if err != nil {
		return nil, err
	}
	s.Warnings = append(s.Warnings, project.Settings.Warnings...)
	return s, nil
}
