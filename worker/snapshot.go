package worker

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/apply"
	"github.com/baton/baton/internal/board"
	"github.com/baton/baton/internal/projects"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/roles"
	"github.com/baton/baton/worker/config"
	"github.com/baton/baton/worker/machine"
)

// projectsOf returns how a worker finds projects.
func projectsOf(home config.Home, s config.Settings, blobs *store.Store) projects.Finder {
	return projects.Finder{Remotes: s.Projects, Clones: home.Clones(), Store: blobs, Trusts: home.Trusts}
}

// readProject calls read with the directory that has a project's files here, and the
// name by which every worker knows the project. To list one in `projects` is to trust it.
func readProject(ctx context.Context, home config.Home, finder projects.Finder, project string, fresh bool, read func(dir, name string) error) error {
	return finder.Read(ctx, project, fresh, func(dir string, cloned bool) (err error) {
		if dir, err = config.FindProject(dir); err != nil {
			return err
		}
		if !cloned {
			name, err := finder.Tracker().Filed(ctx, project, dir)
			if err != nil {
				return err
			}
			return read(dir, name)
		}
		if !home.Trusts(dir) {
			if err := config.Trust(home, dir); err != nil {
				return err
			}
		}
		return read(dir, lo.Ternary(filepath.IsAbs(project), project, strings.ToLower(project)))
	})
}

// snapshot reads the roles and settings that a request's tree will run with.
func snapshot(ctx context.Context, home config.Home, finder projects.Finder, r api.Request) (s *roles.Snapshot, err error) {
	// A client that has read the roles and chosen the commit leaves nothing to fetch.
	fresh := r.Snapshot == "" || r.Checkout == nil
	err = readProject(ctx, home, finder, r.Project, fresh, func(dir, name string) error {
		project, err := config.OpenProject(home, dir, r.Settings)
		if err != nil {
			return err
		}
		if r.Snapshot != "" {
			s, err = stored(ctx, finder.Store, r.Snapshot, name)
		} else if s, err = project.Roles.Snapshot(cmp.Or(r.Role, api.DefaultRole), project.Settings.Settings); err == nil {
			s.Project = name
		}
		return err
	})
	return s, err
}

// stored loads the snapshot that a client made of a task file's entry. It must be
// of the project whose trust was checked.
func stored(ctx context.Context, blobs *store.Store, ref, project string) (*roles.Snapshot, error) {
	var s roles.Snapshot
	if err := blobs.GetJSON(ctx, ref, &s); store.IsOutage(err) {
		return nil, err
	} else if err != nil {
		return nil, api.Errorf(api.CodeBadArgument, "the snapshot is not in this worker's store; client and worker need the same `store`: %v", err)
	}
	if s.Project != project || len(s.Roles) == 0 {
		return nil, api.Errorf(api.CodeBadArgument, "%s is not a snapshot of the project %s; leave snapshot out, and name a role", ref, project)
	}
	return &s, nil
}

// applyFiles is for a task that needs a board which no command has made yet.
func applyFiles(ctx context.Context, home config.Home, finder projects.Finder, b board.Client) error {
	var s *apply.Setup
	err := readProject(ctx, home, finder, b.Project, false, func(dir, _ string) (err error) {
		s, err = machine.ReadSetup(home, dir)
		return err
	})
	if err != nil {
		return err
	}
	_, err = s.Apply(ctx, b)
	return err
}
