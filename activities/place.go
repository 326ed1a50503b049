package activities

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/handover"
	"github.com/baton/baton/internal/tools"
	"github.com/baton/baton/internal/workspace"
	"github.com/baton/baton/policy"
	"github.com/baton/baton/roles"
)

// This file decides, when a task is queued, which repository it works in.

// site is a task that is to be placed.
type site struct {
	project      string
	repo         string
	local        bool // repo is the project's own
	resolves     bool // the forge has to agree to it
	upstream     bool // it starts from the forge's default branch, even in the project
	base         string
	name, unique string         // see [workspace.Locate]
	checkout     *api.Placement // see [api.Request]
}

// place returns a fresh workspace, in the project or in a clone.
func (a *Activities) place(ctx context.Context, s site) (p api.Placement, r route, err error) {
	if s.local {
		if p, err = a.locate(ctx, s); err != nil || a.opts.Forge.Kind == "" || s.repo == "" {
			return p, r, err
		}
		if s.upstream && p.Workspace.Repo != "" {
			if p, err = a.placeUpstream(ctx, s, p.Workspace); err != nil {
				return p, r, err
			}
		}
	}
	if s.resolves || !s.local {
		if r, err = a.resolve(ctx, s.repo, ""); err != nil {
			return p, r, err
		}
		p.Remote.Head = r.head.Name
	}
	if !s.local {
		remote, err := r.git(ctx, r.target)
		if err != nil {
			return p, r, err
		}
		p.Remote.Cloned, p.Remote.Base = true, cmp.Or(s.base, r.target.DefaultBranch)
		dir := filepath.Join(a.opts.Clones, api.SafeName(remote.URL)+".git")
		if p.Workspace, err = remote.Clone(ctx, dir, p.Remote.Base, s.name, s.unique); err != nil {
			return p, r, err
		}
		if a.opts.Store.Remote() {
			p.Workspace.Upstream = api.Upstream{Repo: r.target.Name, Branch: p.Remote.Base}
		}
	}
	p.Remote.Start = p.Workspace.Commit
	return p, r, nil
}

// placeUpstream moves a workspace to the tip of the forge's default branch. Nobody
// pulls the checkout after each merge, and what it holds may not be for the forge.
func (a *Activities) placeUpstream(ctx context.Context, s site, checkout api.Workspace) (p api.Placement, _ error) {
	r, err := a.lookUp(ctx, s.repo)
	if err != nil {
		return p, err
	}
	branch, tip, err := r.base(ctx, checkout, r.target.DefaultBranch, api.Remote{})
	if err != nil {
		return p, err
	}
	p.Remote.Base = branch
	if checkout.Travels() {
		p.Workspace = checkout
		p.Workspace.Commit = tip
		return p, handover.RelayOf(a.opts.Store, checkout).Send(ctx, tip, []string{checkout.Commit})
	}
	p.Workspace, p.Warnings, err = workspace.Locate(ctx, a.opts.Projects.Dir(ctx, s.project), tip, s.name, s.unique)
	return p, err
}

func onlyALabel(repo string) string {
	return fmt.Sprintf("no forge is set up, so the repo %s is only a label, and the task works in the project; add `forge` to the home's config.yaml", repo)
}

// placeRoot gives a root's role its repository, and returns where it works.
func (a *Activities) placeRoot(ctx context.Context, in api.Request, snapshot *roles.Snapshot, role *api.Role, fork *forked, name, unique string) (p api.Placement, err error) {
	if fork != nil && fork.work.Travels() {
		p.Remote = fork.remote
		p.Workspace, err = a.placeFork(ctx, fork, name, unique)
		return p, err
	}
	if fork != nil && fork.remote != (api.Remote{}) {
		p.Remote = fork.remote
		if p.Remote.Cloned {
			p.Workspace, err = workspace.At(ctx, fork.work.Repo, fork.Commit, name, unique)
		} else {
			p.Workspace, p.Warnings, err = workspace.Locate(ctx, a.opts.Projects.Dir(ctx, snapshot.Project), fork.Commit, name, unique)
		}
		return p, err
	}
	named, own := cmp.Or(in.Repo, role.Grant.Repo), a.projectRepo(ctx, snapshot.Project, snapshot.Settings)
	role.Grant.Repo = cmp.Or(named, own)
	if in.PR {
		if err := a.mayPropose(*role); err != nil {
			return p, err
		}
	}
	noForge := a.opts.Forge.Kind == ""
	p, r, err := a.place(ctx, site{
		project: snapshot.Project, repo: role.Grant.Repo, local: noForge || strings.EqualFold(role.Grant.Repo, own),
		resolves: named != "" || in.PR || inTree(snapshot, *role, writesToRepo),
		upstream: in.Origin.Automatic && in.Base == "" && fork == nil && inTree(snapshot, *role, proposes),
		base:     cmp.Or(lo.FromPtr(fork).Commit, in.Base), name: name, unique: unique, checkout: in.Checkout,
	})
	switch {
	case err != nil:
	case noForge && named != "":
		p.Warnings = append(p.Warnings, onlyALabel(named))
	case in.PR && !p.Remote.Cloned:
		_, _, err = r.base(ctx, p.Workspace, "", p.Remote)
	}
	return p, err
}

// mayPropose refuses --pr where no pull request could come of it.
func (a *Activities) mayPropose(role api.Role) error {
	if _, err := a.forge(); err != nil {
		return err
	}
	if role.Grant.Repo == "" {
		return tools.NoRepo()
	}
	if role.Grant.ReadOnly && len(role.Team) == 0 && !role.Plan {
		return api.Errorf(api.CodeBadArgument, "role %s is read_only, so it makes no commits for a pull request; choose another, or leave --pr out", role.Name)
	}
	return nil
}

// writesToRepo leaves out the tasks that a role may queue, which are placed themselves.
func writesToRepo(role api.Role) bool { return policy.WritesToRepo(role.Grant) }

// proposes counts them, because they start from their caller's files.
func proposes(role api.Role) bool {
	return slices.Contains(slices.Concat(role.Grant.Tools, lo.FromPtr(role.SpawnPolicy).Tools), api.PermCreatePR)
}

// inTree reports whether a root, or a role that it can delegate to, matches. A helper
// has no more than its parent.
func inTree(snapshot *roles.Snapshot, root api.Role, matches func(api.Role) bool) bool {
	names := slices.Concat(root.Team, lo.Map(snapshot.Plan, func(s roles.Step, _ int) string { return s.Role }))
	for i := 0; i < len(names); i++ {
		if written, ok := snapshot.Role(names[i]); ok {
			role := snapshot.Contract(written)
			if matches(role) {
				return true
			}
			names = append(names, lo.Without(role.Team, names...)...)
		}
	}
	return matches(root)
}

// Place implements [tools.Host].
func (t *attempt) Place(ctx context.Context, child api.Spec, named bool) (*api.Placement, error) {
	repo, p := child.Role.Grant.Repo, api.Placement{Remote: t.Task.Remote}
	switch {
	case t.opts.Forge.Kind == "":
		return lo.Ternary(named, &api.Placement{Warnings: []string{onlyALabel(repo)}}, nil), nil
	case !named && p.Remote.Head == "" && !policy.WritesToRepo(child.Role.Grant):
		return nil, nil
	case strings.EqualFold(repo, t.Task.Role.Grant.Repo):
		r, err := t.resolve(ctx, repo, "")
		p.Remote.Head = r.head.Name
		return &p, err
	}
	snapshot, _, err := t.roleOf(ctx, t.Task)
	if err != nil {
		return nil, err
	}
	p, _, err = t.place(ctx, site{
		project: child.Project, repo: repo, resolves: true, name: api.SafeName(child.Key), unique: "2",
		local: strings.EqualFold(repo, t.projectRepo(ctx, child.Project, snapshot.Settings)),
	})
	if err != nil {
		return nil, api.AsError(err)
	}
	return &p, nil
}
