package activities

import (
	"cmp"
	"context"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/tree"
	"github.com/baton/baton/policy"
	"github.com/baton/baton/roles"
)

// ForkOf implements [tools.Host].
func (t *attempt) ForkOf(ctx context.Context, id string) (*api.Fork, error) {
	_, fork, err := t.forkOf(ctx, id)
	return fork, err
}

// forkOf returns a task, and its conversation and files as they are now. Those of
// an agent that is running on another worker are as that worker last stored them.
func (a *Activities) forkOf(ctx context.Context, id string) (api.State, *api.Fork, error) {
	s, err := tree.Reader{Client: a.opts.Client, Store: a.opts.Store}.State(ctx, id)
	if err != nil {
		return s, nil, err
	}
	if refusal := policy.Unforkable(&s); refusal != nil {
		return s, nil, refusal
	}
	last, err := a.opts.Store.Checkpoint(ctx, s.Key)
	if err != nil {
		return s, nil, err
	}
	fork := &api.Fork{Of: id, Prompt: s.Prompt, Conversation: s.Conversation, Commit: s.Work.Commit}
	fork.Unmerged, fork.Marked = s.Work.Unmerged, lo.Union(s.Work.Marked, last.Conflicted)
	if last.Conversation != s.Conversation.ID {
		fork.Conversation = api.Conversation{ID: last.Conversation}
	}
	if live, ok := a.desks.Load(s.Key); ok {
		fork.Commit, err = live.(*desk).snapshot(ctx, policy.Subject(s.Spec, s.Taken))
	} else if s.Turn.Live && last.Turn == s.Turn.Number {
		fork.Commit = cmp.Or(last.Saved, fork.Commit)
	}
	at := s
	at.Work.Commit = fork.Commit
	fork.Changed = policy.Changed(&at) || len(fork.Unmerged) > 0
	return s, fork, err
}

// forked is what a root takes over from the task that it is a fork of.
type forked struct {
	api.Fork
	checks   api.Text
	snapshot string
	remote   api.Remote
	work     api.Workspace
}

// forkRoot returns the snapshot and the role of a root that is a fork.
func (a *Activities) forkRoot(ctx context.Context, r api.Request) (_ *roles.Snapshot, role api.Role, _ *forked, err error) {
	original, fork, err := a.forkOf(ctx, r.Fork)
	if err != nil {
		return nil, role, nil, err
	}
	// Read this way, it is refused if the project is another or is no longer trusted.
	snapshot, err := a.opts.Snapshot(ctx, api.Request{Project: r.Project, Snapshot: original.Snapshot})
	if err != nil {
		return nil, role, nil, err
	}
	written, err := snapshot.RoleOf(original.Spec)
	if err != nil {
		return nil, role, nil, err
	}
	snapshot.Plan, snapshot.Roles = nil, append([]*roles.Role{written}, snapshot.Roles...)
	// A child's budget may count on its parent's to cut it down, and a fork has no parent.
	if role = original.Role; original.Parent != "" {
		role.Grant.Budget = min(role.Grant.Budget, snapshot.Root().Grant.Budget)
	}
	return snapshot, role, &forked{*fork, original.Checks, original.Snapshot, original.Remote, original.Work.Workspace}, nil
}
