// Package taskfiles gives one activity at a time a task's files, and brings them to
// this worker if they were last on another.
package taskfiles

import (
	"context"
	"log/slog"
	"time"

	"github.com/baton/baton/activities/internal/hosting"
	"github.com/baton/baton/activities/internal/taskrole"
	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/projects"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/workspace"
	"github.com/baton/baton/roles"
)

// Manager has the files of the tasks on one worker.
type Manager struct {
	Store    *store.Store
	Logger   *slog.Logger
	Programs *program.Runner
	Projects projects.Finder
	Hosting  *hosting.Client
	Roles    taskrole.Reader
	// Clones is the directory of the worker's own repositories.
	Clones string

	locks locks
}

// SetUp gives a worktree what workspace.copy and workspace.setup ask for, unless it has
// that, and returns warnings. It passes what belongs in the transcript to note.
func (m *Manager) SetUp(ctx context.Context, task api.Spec, tree *workspace.Tree, sources []api.Source, note func(string)) ([]string, error) {
	if tree.IsSetUp() {
		return nil, nil
	}
	snapshot, role, err := m.Roles.Of(ctx, task)
	if err != nil {
		return nil, err
	}
	wanted := snapshot.Settings.Workspace
	if task.Remote.Cloned {
		wanted = roles.Workspace{} // The project's secrets and its build are not another repository's.
	}
	p := program.Spec{
		Dir: tree.Dir(), Env: role.Env, Task: task.ID, Key: task.Key, Project: task.Project, Tree: tree, Network: program.NetworkOf(snapshot),
		Limit: time.Duration(task.Role.Limits.Seconds) * time.Second, NoModel: snapshot.NoModel(task),
	}
	return m.Programs.WithPath(snapshot.Path).SetUp(ctx, p, workspace.Setup{Sources: sources, Project: snapshot.Project}, wanted, note)
}

// HasEdits reports whether this worker has the worktree as an attempt's agent left it.
func (m *Manager) HasEdits(ctx context.Context, key string, ws api.Workspace, attempt int) bool {
	if ws.Travels() {
		return m.Programs.Workspaces.LeftBy(ctx, key, ws, attempt)
	}
	return m.Programs.Workspaces.Intact(key, ws)
}

// MergeClean merges into a task's branch all that is waiting and does not conflict.
func (m *Manager) MergeClean(ctx context.Context, key string, work api.Work) (api.Work, error) {
	tree, err := m.Programs.Workspaces.Open(ctx, key, work.Workspace)
	if err != nil {
		return work, err
	}
	// After an error, the others may have been merged.
	if work.Unmerged, err = tree.MergeClean(ctx, work.Unmerged); err != nil {
		return work, err
	}
	commit, err := tree.Save(ctx, "Merge")
	if err == nil {
		work.Commit, work.Marked = commit, tree.Marked(work.Marked)
	}
	return work, err
}
