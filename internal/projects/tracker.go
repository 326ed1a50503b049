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
	known, _ := p.Store.ProjectDir(ctx, store.ByName, name) // Whatever needs the directory says if it is missing.
	if known.Dir == "" || known.Dir != name && !Present(known.Dir) && known.Mark != "" && workspace.SiteOf(ctx, name).Mark() == known.Mark {
		return name // It has been moved back.
	}
	return known.Dir
}

// Name returns the name of the project in dir, and notices if that has moved there.
func (p Tracker) Name(ctx context.Context, dir string) (string, error) {
	known, _, err := p.identify(ctx, dir, workspace.SiteOf(ctx, dir))
	return known.Name, err
}

// Settle is [Tracker.Name] for a project that something is about to be filed under. It
// marks the checkout, so that it can be followed from now on.
func (p Tracker) Settle(ctx context.Context, dir string) (string, error) {
	site := workspace.SiteOf(ctx, dir)
	known, copied, err := p.identify(ctx, dir, site)
	if err != nil {
		return "", err
	}
	if copied || site.Mark() == "" {
		site.NewMark()
	}
	known.Dir, known.Repo, known.Mark = dir, site.Repo, site.Mark()
	if stored, err := p.Store.ProjectDir(ctx, store.ByName, known.Name); err != nil || stored == known {
		return known.Name, err
	}
	return known.Name, p.Store.PutProjectDir(ctx, known)
}

// identify returns the record of the project in dir, and whether its checkout is a copy of
// one that is still where it was.
func (p Tracker) identify(ctx context.Context, dir string, site workspace.Site) (_ store.ProjectDir, copied bool, _ error) {
	last, err := p.Store.ProjectDir(ctx, store.ByMark, site.Mark())
	if err != nil || last.Dir == dir {
		return last, false, err
	}
	if copied = last.Name != "" && Present(last.Dir) && workspace.SiteOf(ctx, last.Dir).Mark() == last.Mark; last.Name != "" && !copied {
		// A new checkout in the old place may have taken the name over meanwhile.
		if now, err := p.Store.ProjectDir(ctx, store.ByName, last.Name); err != nil {
			return last, false, err
		} else if now.Mark == last.Mark {
			known, err := p.move(ctx, last, dir, site, true)
			return known, false, err
		}
	}
	known, err := p.filed(ctx, dir)
	return known, copied, err
}

// filed returns the record of whichever project was last in dir and has not left, or else a new one.
func (p Tracker) filed(ctx context.Context, dir string) (store.ProjectDir, error) {
	last, err := p.Store.ProjectDir(ctx, store.ByDir, dir)
	if err != nil {
		return last, err
	}
	// A project that has left keeps its name, so the next gets another spelling of the path.
	for name, spelling := cmp.Or(last.Name, dir), dir; ; name, spelling = spelling, spelling+"/." {
		known, err := p.Store.ProjectDir(ctx, store.ByName, name)
		if err != nil || known.Dir == dir || known.Name == "" {
			known.Name = name
			return known, err
		}
	}
}

func (p Tracker) move(ctx context.Context, from store.ProjectDir, dir string, site workspace.Site, sure bool) (store.ProjectDir, error) {
	if p.Followed != nil {
		if err := p.Followed(from.Dir, dir, sure); err != nil {
			return from, err
		}
	}
	known := store.ProjectDir{Name: from.Name, Dir: dir, Repo: site.Repo, Mark: site.Mark(), Moved: true}
	return known, p.Store.PutMove(ctx, cmp.Or(from.Repo, filepath.Join(strings.TrimSuffix(from.Dir, "/"+site.Subdir), ".git")), known)
}

// Filed returns the name of a project that was asked for by its name or by any path,
// and was found in dir. It records nothing, which is left to clients.
func (p Tracker) Filed(ctx context.Context, project, dir string) (string, error) {
	known, err := p.Store.ProjectDir(ctx, store.ByName, project)
	if err == nil && known.Name == "" {
		known, err = p.filed(ctx, dir)
	}
	return known.Name, err
}

// Move records, on a person's word or other evidence, that the project with a name is in dir.
func (p Tracker) Move(ctx context.Context, name, dir string) error {
	site := workspace.SiteOf(ctx, dir)
	if site.Mark() == "" {
		site.NewMark()
	}
	_, err := p.move(ctx, store.ProjectDir{Name: name, Dir: p.Dir(ctx, name)}, dir, site, false)
	return err
}

// Repo returns the repository that a task's work is in now.
func (p Tracker) Repo(ctx context.Context, s api.State) string {
	if s.Work.Repo == "" || s.Work.Travels() || s.Remote.Cloned {
		return s.Work.Repo
	}
	if known, _ := p.Store.ProjectDir(ctx, store.ByName, s.Project); known.Moved && Present(known.Repo) {
		return known.Repo
	}
	return s.Work.Repo
}

// Successor returns where a workspace's repository went, for a task that was under way
// when it did. Another may be in the old place by now, with tasks of its own.
func (p Tracker) Successor(ctx context.Context, ws api.Workspace) string {
	was, _ := p.Store.ProjectDir(ctx, store.ByFormerRepo, ws.Repo)
	now, _ := p.Store.ProjectDir(ctx, store.ByName, was.Name)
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
	case workspace.History(site.Repo).WorkedIn(ctx, s.Work.Workspace):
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
	own, err := p.Store.ProjectDir(ctx, store.ByDir, dir)
	if err == nil {
		err = p.Move(ctx, name, dir)
	}
	if err != nil || own.Name == "" || p.Dir(ctx, own.Name) != dir {
		return err
	}
	return p.Store.PutProjectDir(ctx, own)
}

// NotWhereItWas refuses a task whose project has left its directory.
func NotWhereItWas(id, dir string) error {
	return api.Errorf(api.CodeProjectNotFound,
		"the work of task %s is not in %s, so nothing was changed. If that folder was renamed or moved, run this in the new one, "+
			"after `baton moved OLD_PATH` there if it is not recognised; if it is on another machine, run this there", id, dir)
}
