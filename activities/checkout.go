package activities

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/workspace"
)

// This file passes work between a client's checkout and workers that cannot see it.

// Introduce tells the workers which repository the project with a name is a checkout of.
func Introduce(ctx context.Context, blobs *store.Store, project string) error {
	if !blobs.Remote() {
		return nil
	}
	dir := Places{Store: blobs}.Dir(ctx, project)
	_, subdir := workspace.Find(ctx, dir)
	origins := lo.Map(workspace.Origin(ctx, dir), func(address string, _ int) string {
		if u, err := url.Parse(address); err == nil && strings.HasPrefix(u.Scheme, "http") {
			u.User = nil // It may be a token.
			return u.String()
		}
		return address
	})
	return blobs.PutCheckout(ctx, project, store.Checkout{Origins: origins, Subdir: subdir})
}

// Offer returns a request's [api.Request.Checkout], once the store has what the
// project's origin lacks of its base. It is nil outside git.
func Offer(ctx context.Context, blobs *store.Store, id string, r api.Request) (*api.Placement, error) {
	dir := Places{Store: blobs}.Dir(ctx, r.Project)
	ws, warnings, err := workspace.Locate(ctx, dir, r.Base, api.SafeName(id), strings.ToLower(rand.Text()[:8]))
	if err != nil || ws.Repo == "" {
		return nil, err
	}
	ws.Upstream.Project = r.Project
	p := &api.Placement{Workspace: ws, Warnings: warnings, Remote: api.Remote{Base: workspace.BranchOf(ctx, dir, r.Base)}}
	return p, sendStart(ctx, blobs, ws)
}

// Fetch brings the branch of a task whose work travels into its project's checkout, or,
// if that is not on this machine, into the one that dir is in. It points s there.
func Fetch(ctx context.Context, blobs *store.Store, s *api.State, dir string) error {
	ws := &s.Work.Workspace
	if ws.Repo = ownRepo(ctx, blobs, *ws); ws.Repo == "" {
		if s.Project = dir; dir != "" {
			ws.Repo, _ = workspace.Find(ctx, dir)
		}
	}
	if ws.Repo == "" {
		return api.Errorf(api.CodeProjectNotFound, "the work of task %s is in the store; run this in a clone of %s", s.ID, ws.Upstream.Name())
	}
	shown := *ws
	shown.Branch = cmp.Or(lo.FromPtr(s.Outcome).Branch, ws.Branch)
	return take(ctx, blobs, shown, "task "+s.ID)
}

// take gets a workspace's commit from the store, and gives it its branch.
func take(ctx context.Context, blobs *store.Store, ws api.Workspace, owner string) error {
	if err := relayOf(blobs, ws).Receive(ctx, ws.Commit); err != nil {
		if api.AsError(err).Code == api.CodeNotFound {
			return api.Errorf(api.CodeNotFound, "%s lacks the commits that %s began from; run `git fetch` there, or run this in a clone of %s", ws.Repo, owner, ws.Upstream.Name())
		}
		return err
	}
	return workspace.Adopt(ctx, ws)
}

// AtHand reports whether a task's work travels, and began in a checkout on this machine.
func AtHand(ctx context.Context, blobs *store.Store, s api.State) bool {
	return ownRepo(ctx, blobs, s.Work.Workspace) != ""
}

// Mended returns a retry's [api.Retry.Mended], once that is in the store.
func Mended(ctx context.Context, blobs *store.Store, s api.State) (string, error) {
	ws := s.Work.Workspace
	if ws.Repo = ownRepo(ctx, blobs, ws); ws.Repo == "" {
		return "", nil
	}
	tip := workspace.Latest(ctx, ws.Repo, api.Source{Branch: ws.Branch, Commit: ws.Commit})
	return lo.Ternary(tip == ws.Commit, "", tip), relayOf(blobs, ws).Send(ctx, tip, []string{ws.Commit})
}

func ownRepo(ctx context.Context, blobs *store.Store, ws api.Workspace) (repo string) {
	if filepath.IsAbs(ws.Upstream.Project) {
		repo, _ = workspace.Find(ctx, Places{Store: blobs}.Dir(ctx, ws.Upstream.Project))
	}
	return repo
}

func relayOf(blobs *store.Store, ws api.Workspace) workspace.Relay {
	return workspace.Relay{Repo: ws.Repo, Shelf: blobs.Bundles(ws.Upstream)}
}
