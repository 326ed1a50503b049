package turn

import (
	"context"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/activities/internal/locate"
	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/backends"
	"github.com/baton/baton/internal/forge"
	"github.com/baton/baton/policy"
)

// This file has what the tools ask of an attempt about forks, backends and repositories.

// ForkOf implements [tools.Host].
func (t *attempt) ForkOf(ctx context.Context, id string) (*api.Fork, error) {
	_, fork, err := t.Forks.Of(ctx, id)
	return fork, err
}

// CheckBackend implements [tools.Host].
func (t *attempt) CheckBackend(role api.Role) error {
	if t.Cluster || role.Grant.Backend == "" {
		return nil
	}
	_, err := backends.Of(t.Programs.Backends, role)
	return err
}

// Locate implements [tools.Host].
func (t *attempt) Locate(ctx context.Context, child api.Spec, named bool) (*api.Placement, error) {
	repo, p := child.Role.Grant.Repo, api.Placement{Remote: t.Task.Remote}
	switch {
	case t.Hosting.Config.Kind == "":
		return lo.Ternary(named, &api.Placement{Warnings: []string{locate.OnlyALabel(repo)}}, nil), nil
	case !named && p.Remote.Head == "" && !policy.WritesToRepo(child.Role.Grant):
		return nil, nil
	case strings.EqualFold(repo, t.Task.Role.Grant.Repo):
		r, err := t.Hosting.Resolve(ctx, repo, "")
		p.Remote.Head = r.Head.Name
		return &p, err
	}
	snapshot, _, err := t.Roles.Of(ctx, t.Task)
	if err != nil {
		return nil, err
	}
	p, _, err = t.Locator.Workspace(ctx, locate.Request{
		Project: child.Project, Repo: repo, Resolves: true, Name: api.SafeName(child.Key), Unique: "2",
		Local: strings.EqualFold(repo, t.Hosting.ProjectRepo(ctx, child.Project, snapshot.Settings)),
	})
	if err != nil {
		return nil, api.AsError(err)
	}
	return &p, nil
}

// Forge implements [tools.Host].
func (t *attempt) Forge() (forge.Repos, forge.Config, error) {
	f, err := t.Hosting.Connect()
	return f, t.Hosting.Config, err
}
