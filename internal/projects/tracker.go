package projects

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/workspace"
)

// Tracker follows projects whose folders are renamed or moved. A project's name is the
// path that it first had, and never changes: its tasks, its board and its listeners
// are filed under that. The store says which directory each name now stands for.
type Tracker struct {
	Store *store.Store
	// Followed, if set, is told of a move. If sure, the checkout's mark has proved it.
	Followed func(from, to string, sure bool) error
}

// Present reports whether a directory is at a path, and not just a link to where it went.
func Present(dir string) bool {
	resolved, err := filepath.EvalSymlinks(dir)
	return err == nil && resolved == dir
}

// Dir returns the directory of the project with a name. Any other name is returned as it is.
func (p Tracker) Dir(ctx context.Context, name string) string {
	if p.Store == nil || !filepath.IsAbs(name) {
		return name
	}
	place, _ := p.Store.Place(ctx, store.ByName, name) // Whatever needs the directory says if it is missing.
	if place.Dir == "" || place.Dir != name && !Present(place.Dir) && place.Mark != "" && workspace.SiteOf(ctx, name).Mark() == place.Mark {
		return name // It has been moved back.
	}
	return place.Dir
}

// Name returns the name of the project in dir, and notices if that has moved there.
func (p Tracker) Name(ctx context.Context, dir string) (string, error) {
	place, _, err := p.look(ctx, dir, workspace.SiteOf(ctx, dir))
	return place.Name, err
}

// Settle is [Tracker.Name] for a project that something is about to be filed under. It
// marks the checkout, so that it can be followed from now on.
func (p Tracker) Settle(ctx context.Context, dir string) (string, error) {
	site := workspace.SiteOf(ctx, dir)
	place, copied, err := p.look(ctx, dir, site)
	if err != nil {
		return "", err
	}
	if copied || site.Mark() == "" {
		site.Remark()
	}
	place.Dir, place.Repo, place.Mark = dir, site.Repo, site.Mark()
	if stored, err := p.Store.Place(ctx, store.ByName, place.Name); err != nil || stored == place {
		return place.Name, err
	}
	return place.Name, p.Store.PutPlace(ctx, place)
}

// look returns the place of the project in dir, and whether its checkout is a copy of
// one that is still where it was.
func (p Tracker) look(ctx context.Context, dir string, site workspace.Site) (_ store.Place, copied bool, _ error) {
	last, err := p.Store.Place(ctx, store.ByMark, site.Mark())
	if err != nil || last.Dir == dir {
		return last, false, err
	}
	if copied = last.Name != "" && Present(last.Dir) && workspace.SiteOf(ctx, last.Dir).Mark() == last.Mark; last.Name != "" && !copied {
		// A new checkout in the old place may have taken the name over meanwhile.
		if now, err := p.Store.Place(ctx, store.ByName, last.Name); err != nil {
			return last, false, err
		} else if now.Mark == last.Mark {
			place, err := p.move(ctx, last, dir, site, true)
			return place, false, err
		}
	}
	place, err := p.filed(ctx, dir)
	return place, copied, err
}

// filed returns the place of whichever project was last in dir and has not left, or else a new one.
func (p Tracker) filed(ctx context.Context, dir string) (store.Place, error) {
	last, err := p.Store.Place(ctx, store.ByDir, dir)
	if err != nil {
		return last, err
	}
	// A project that has left keeps its name, so the next gets another spelling of the path.
	for name, spelling := cmp.Or(last.Name, dir), dir; ; name, spelling = spelling, spelling+"/." {
		place, err := p.Store.Place(ctx, store.ByName, name)
		if err != nil || place.Dir == dir || place.Name == "" {
			place.Name = name
			return place, err
		}
	}
}

func (p Tracker) move(ctx context.Context, from store.Place, dir string, site workspace.Site, sure bool) (store.Place, error) {
	if p.Followed != nil {
		if err := p.Followed(from.Dir, dir, sure); err != nil {
			return from, err
		}
	}
	place := store.Place{Name: from.Name, Dir: dir, Repo: site.Repo, Mark: site.Mark(), Moved: true}
	return place, p.Store.PutMove(ctx, cmp.Or(from.Repo, filepath.Join(strings.TrimSuffix(from.Dir, "/"+site.Subdir), ".git")), place)
}

// Filed returns the name of a project that was asked for by its name or by any path,
// and was found in dir. It records nothing, which is left to clients.
func (p Tracker) Filed(ctx context.Context, project, dir string) (string, error) {
	place, err := p.Store.Place(ctx, store.ByName, project)
	if err == nil && place.Name == "" {
		place, err = p.filed(ctx, dir)
	}
	return place.Name, err
}

// Move records, on a person's word or other evidence, that the project with a name is in dir.
func (p Tracker) Move(ctx context.Context, name, dir string) error {
	site := workspace.SiteOf(ctx, dir)
	if site.Mark() == "" {
		site.Remark()
	}
	_, err := p.move(ctx, store.Place{Name: name, Dir: p.Dir(ctx, name)}, dir, site, false)
	return err
}

// Repo returns the repository that a task's work is in now.
func (p Tracker) Repo(ctx context.Context, s api.State) string {
	if s.Work.Repo == "" || s.Work.Travels() || s.Remote.Cloned {
		return s.Work.Repo
	}
	if place, _ := p.Store.Place(ctx, store.ByName, s.Project); place.Moved && Present(place.Repo) {
		return place.Repo
	}
	return s.Work.Repo
}

// Successor returns where a workspace's repository went, for a task that was under way
// when it did. Another may be in the old place by now, with tasks of its own.
func (p Tracker) Successor(ctx context.Context, ws api.Workspace) string {
	was, _ := p.Store.Place(ctx, store.ByFormerRepo, ws.Repo)
	now, _ := p.Store.Place(ctx, store.ByName, was.Name)
	if now.Repo == "" || now.Repo == ws.Repo {
		return ws.Repo
	}
	old, moved := workspace.History(ws.Repo), workspace.History(now.Repo)
	if !Present(ws.Repo) || !old.Has(ctx, ws.Commit) || moved.HasBranch(ctx, ws.Branch) && !old.HasBranch(ctx, ws.Branch) {
		return now.Repo
	}
	return ws.Repo
}

// Trace looks for a task's project in the checkout that the user is in, and returns the
// repository of its work if that is on this machine and does not travel.
func (p Tracker) Trace(ctx context.Context, s api.State, here string) (repo string, _ error) {
	site := workspace.SiteOf(ctx, here)
	dir := filepath.Join(site.Top, s.Work.Subdir)
	if site.Top != "" && Present(dir) {
		if _, err := p.Name(ctx, dir); err != nil {
			return "", err
		}
	}
	if s.Work.Repo == "" || s.Work.Travels() {
		return "", nil
	}
	known := workspace.History(p.Repo(ctx, s))
	switch {
	case known.HasBranch(ctx, s.Work.Branch):
	case workspace.History(site.Repo).Hosted(ctx, s.Work.Workspace):
		// A checkout that an earlier build used has no mark.
		if !Present(p.Dir(ctx, s.Project)) && Present(dir) {
			return site.Repo, p.adopt(ctx, s.Project, dir)
		}
		return site.Repo, nil
	case !known.Has(ctx, s.Work.Commit):
		return "", nil
	}
	return string(known), nil
}

// adopt is [Tracker.Move], unless dir has become a project of its own, which it then stays.
func (p Tracker) adopt(ctx context.Context, name, dir string) error {
	own, err := p.Store.Place(ctx, store.ByDir, dir)
	if err == nil {
		err = p.Move(ctx, name, dir)
	}
	if err != nil || own.Name == "" || p.Dir(ctx, own.Name) != dir {
		return err
	}
	return p.Store.PutPlace(ctx, own)
}

// Misplaced refuses a task whose project is not where it was.
func Misplaced(id, dir string) error {
	return api.Errorf(api.CodeProjectNotFound,
		"the work of task %s is not in %s, so nothing was changed. If that folder was renamed or moved, run this in the new one, "+
			"after `baton moved OLD_PATH` there if it is not recognised; if it is on another machine, run this there", id, dir)
}
