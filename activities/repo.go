package activities

import (
	"context"
	"fmt"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/forge"
	"github.com/baton/baton/internal/tools"
	"github.com/baton/baton/internal/workspace"
	"github.com/baton/baton/roles"
)

// projectRepo returns a project's repository as owner/name: its `repo` setting, else
// its remote origin if that is on the forge, else "". It does not call the forge.
func (a *Activities) projectRepo(ctx context.Context, project string, settings roles.Settings) string {
	if settings.Repo != "" || a.opts.Forge.Kind == "" {
		return settings.Repo
	}
	for _, address := range workspace.Origin(ctx, a.opts.Projects.Dir(ctx, project)) {
		if name := a.opts.Forge.RepoAt(address); name != "" {
			return name
		}
	}
	return ""
}

// route is the way to a repository: its pull requests are in target, and their
// branches in head, which is the same or a fork.
type route struct {
	forge.Forge
	target, head forge.Repo
}

// lookUp returns a route that has no head, and so is only for reading.
func (a *Activities) lookUp(ctx context.Context, repo string) (r route, err error) {
	if r.Forge, err = a.forge(); err != nil {
		return r, err
	}
	if repo == "" {
		return r, tools.NoRepo()
	}
	if err := api.CheckRepo(repo); err != nil {
		return r, err
	}
	r.target, err = r.Repo(ctx, repo)
	return r, err
}

// resolve is the one rule for where a task pushes. head is the answer, if it is known.
func (a *Activities) resolve(ctx context.Context, repo, head string) (r route, err error) {
	if r, err = a.lookUp(ctx, repo); err != nil {
		return r, err
	}
	switch organization := a.opts.Forge.DefaultOrganization; {
	case head == r.target.Name, head == "" && r.target.CanPush:
		r.head = r.target
	case head != "":
		r.head, err = r.Repo(ctx, head)
	case organization == "":
		err = api.Errorf(api.CodeForgeRefused, "Baton may not push to %s, and has nowhere to fork it; give it write access, or set forge.default_organization", repo)
	default:
		if r.head, err = r.Fork(ctx, r.target.Name, organization); err != nil {
			err = fmt.Errorf("there is no pushing to %s, and no fork of it in %s: %w", repo, organization, err)
		}
	}
	return r, err
}

// git returns one of the two repositories as git reaches it. A login may be
// short-lived, so it is not kept.
func (r route) git(ctx context.Context, repo forge.Repo) (_ workspace.Remote, err error) {
	remote := workspace.Remote{URL: repo.CloneURL}
	remote.User, remote.Password, err = r.Login(ctx, repo.Name)
	return remote, err
}

func (r route) fetch(ctx context.Context, from forge.Repo, branch string, into api.Workspace) (tip string, err error) {
	remote, err := r.git(ctx, from)
	if err != nil {
		return "", err
	}
	return remote.Fetch(ctx, into.Repo, branch, into.Commit)
}

// Forge implements [tools.Host].
func (t *attempt) Forge() (forge.Forge, forge.Config, error) {
	f, err := t.forge()
	return f, t.opts.Forge, err
}
