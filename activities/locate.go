package activities

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/handover"
	"github.com/baton/baton/internal/workspace"
)

// locate returns a fresh workspace in the project. Its work travels if the workers share
// no disk, or if the project is a clone that only this one has.
func (a *Activities) locate(ctx context.Context, s site) (p api.Placement, err error) {
	w, err := a.opts.Projects.Find(ctx, s.project)
	switch {
	case err != nil:
	case s.checkout != nil:
		p = api.Placement{Workspace: s.checkout.Workspace, Warnings: s.checkout.Warnings, Remote: api.Remote{Base: s.checkout.Remote.Base}}
		if ws := p.Workspace; !strings.HasPrefix(ws.Branch, "baton") || !filepath.IsLocal(ws.Branch) || !filepath.IsLocal(cmp.Or(ws.Subdir, ".")) {
			return p, api.Errorf(api.CodeBadArgument, "the input's checkout is not one that a client made; leave it out")
		}
	case w.Cloned:
		err = w.Mirror.Read(ctx, false, func() error {
			s.base = w.Mirror.Revision(ctx, s.base)
			p.Workspace, p.Warnings, err = workspace.Locate(ctx, w.Dir, s.base, s.name, s.unique)
			return err
		})
	default:
		p.Workspace, p.Warnings, err = workspace.Locate(ctx, w.Dir, s.base, s.name, s.unique)
	}
	if err != nil {
		return p, err
	}
	if a.opts.Forge.Kind == "" || s.repo == "" {
		p.Remote.Base = ""
	} else if s.checkout == nil {
		p.Remote.Base = workspace.BranchOf(ctx, w.Dir, s.base)
	}
	if p.Workspace.Repo == "" || !w.Cloned && !a.opts.Store.Remote() {
		return p, nil
	}
	p.Workspace.Upstream = api.Upstream{Project: s.project}
	if s.checkout == nil {
		if err := handover.SendStart(ctx, a.opts.Store, p.Workspace); err != nil {
			return p, err
		}
	}
	_, err = a.bringHere(ctx, &p.Workspace)
	return p, err
}

// placeFork returns a fresh workspace beside that of a task whose work travels.
func (a *Activities) placeFork(ctx context.Context, fork *forked, name, unique string) (api.Workspace, error) {
	ws := fork.work
	ws.Commit = fork.Commit
	if _, err := a.bringHere(ctx, &ws); err != nil {
		return ws, err
	}
	free, err := workspace.At(ctx, ws.Repo, ws.Commit, name, unique)
	ws.Branch = free.Branch
	return ws, err
}
