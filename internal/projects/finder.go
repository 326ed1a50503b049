// Package projects finds a project's files on this machine, and follows a project whose
// folder is renamed or moved.
package projects

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/workspace"
)

// Finder finds a task's project on this worker. A task knows its project by a
// name, or by the directory in which it was started, perhaps on another machine.
type Finder struct {
	// Remotes are the `projects` setting.
	Remotes map[string]string
	Clones  string
	Store   *store.Store
	// Trusts reports whether a directory exists here and is trusted.
	Trusts func(dir string) bool
}

// A Location is a project as one worker has it.
type Location struct {
	Dir string // has its files
	// Mirror is where the worker keeps work on it that travels. If Cloned is set, Dir
	// is in there too.
	Mirror workspace.Mirror
	Cloned bool
}

// Tracker follows the projects that have moved.
func (p Finder) Tracker() Tracker { return Tracker{Store: p.Store} }

// Find prefers a directory that is trusted to a clone, and a clone to any other directory.
func (p Finder) Find(ctx context.Context, project string) (w Location, err error) {
	name, subdir, dir := strings.ToLower(project), "", p.Tracker().Dir(ctx, project)
	if filepath.IsAbs(project) {
		if name = ""; len(p.Remotes) > 0 && !p.Trusts(dir) {
			if name, subdir, err = p.nameOf(ctx, project); err != nil {
				return w, err
			}
		}
	}
	if address, named := p.Remotes[name]; named {
		m := workspace.Mirror{Dir: filepath.Join(p.Clones, api.SafeName(name+" "+address)), Source: address}
		return Location{filepath.Join(m.Dir, subdir), m, true}, nil
	}
	if info, err := os.Stat(dir); filepath.IsAbs(project) && err == nil && info.IsDir() {
		return Location{Dir: dir, Mirror: workspace.Mirror{Dir: filepath.Join(p.Clones, api.SafeName(project))}}, nil
	}
	return w, api.Errorf(api.CodeProjectNotFound,
		"the project %q is neither the absolute path of a directory on this worker nor one of its `projects` %q; add `projects: {%s: GIT_ADDRESS}` to the config.yaml of every worker",
		api.Clip(dir, api.ReasonBytes), slices.Sorted(maps.Keys(p.Remotes)), api.SafeName(strings.ToLower(filepath.Base(project))))
}

// nameOf returns the project that has the address of a directory's origin, or else its name.
func (p Finder) nameOf(ctx context.Context, dir string) (name, subdir string, err error) {
	checkout, err := p.Store.Checkout(ctx, dir)
	if err != nil {
		return "", "", err
	}
	if filepath.IsLocal(checkout.Subdir) {
		subdir = checkout.Subdir
	}
	bare := func(address string) string { return strings.TrimSuffix(strings.TrimRight(address, "/"), ".git") }
	for _, name := range slices.Sorted(maps.Keys(p.Remotes)) {
		if slices.ContainsFunc(checkout.Origins, func(origin string) bool { return bare(origin) == bare(p.Remotes[name]) }) {
			return name, subdir, nil
		}
	}
	return strings.ToLower(filepath.Base(strings.TrimSuffix(dir, "/"+subdir))), subdir, nil
}

// Read calls read with the directory that has a project's files, and says whether that
// is the worker's own clone. With fresh, a clone is first brought up to date.
func (p Finder) Read(ctx context.Context, project string, fresh bool, read func(dir string, cloned bool) error) error {
	w, err := p.Find(ctx, project)
	switch {
	case err != nil:
		return err
	case !w.Cloned:
		return read(w.Dir, false)
	}
	return RefuseUnreachable(w.Mirror.Read(ctx, fresh, func() error { return read(w.Dir, true) }))
}

// RefuseUnreachable is for a task that has not begun, and so has nothing to wait for.
func RefuseUnreachable(err error) error {
	if cause, ok := errors.AsType[*workspace.Unreachable](err); ok {
		return api.Errorf(api.CodeProjectNotFound, "%v; check the worker's `projects` setting, and that its account can clone from there", cause)
	}
	return err
}

// Dir returns the directory that has a project's files. If there is none it returns
// the project, and whatever needs the directory says that it is missing.
func (p Finder) Dir(ctx context.Context, project string) string {
	dir := p.Tracker().Dir(ctx, project)
	if len(p.Remotes) == 0 {
		return dir
	}
	if w, err := p.Find(ctx, project); err == nil {
		dir = w.Dir
		if _, err := os.Stat(filepath.Join(w.Mirror.Repo(), "index")); w.Cloned && err != nil {
			_ = w.Mirror.Read(ctx, false, func() error { return nil })
		}
	}
	return dir
}

// Mirror returns the repository in which this worker keeps a project's travelling work.
func (p Finder) Mirror(ctx context.Context, project string) (workspace.Mirror, error) {
	w, err := p.Find(ctx, project)
	if err != nil {
		return w.Mirror, err
	}
	if !w.Cloned {
		if w.Mirror.Source, _ = workspace.Find(ctx, w.Dir); w.Mirror.Source == "" {
			return w.Mirror, api.Errorf(api.CodeProjectNotFound, "%s is not a git checkout on this worker; make it one, or add the project to `projects`", project)
		}
	}
	return w.Mirror, w.Mirror.Ensure(ctx)
}
