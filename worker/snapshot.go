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
func snapshot(ctx context.Context, home config.Home, blobs *store.Store, r api.Request) (*roles.Snapshot, error) {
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
	if r.Snapshot != "" {
		return stored(ctx, blobs, r.Snapshot, project.Dir)
	}
	s, err := project.Roles.Snapshot(cmp.Or(r.Role, api.DefaultRole), project.Settings.Settings)
	if err != nil {
		return nil, err
	}
	s.Warnings = append(s.Warnings, project.Settings.Warnings...)
	return s, nil
}

// stored loads the snapshot that a client made of a task file's entry. It must be
// of the project whose trust was checked.
func stored(ctx context.Context, blobs *store.Store, ref, project string) (*roles.Snapshot, error) {
	var s roles.Snapshot
	if err := blobs.GetJSON(ctx, ref, &s); err != nil {
		return nil, api.Errorf(api.CodeBadArgument, "the snapshot is not in this worker's store; client and worker need the same `store`: %v", err)
	}
	if s.Project != project || len(s.Roles) == 0 {
		return nil, api.Errorf(api.CodeBadArgument, "%s is not a snapshot of the project %s; leave snapshot out, and name a role", ref, project)
	}
	return &s, nil
}
