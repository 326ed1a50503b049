package api

// Workspace says where a task's files are. Outside git it is the zero value,
// and the task runs in the project's directory.
type Workspace struct {
	Repo   string `json:"repo,omitempty"`   // the repository's common git directory
	Subdir string `json:"subdir,omitempty"` // the project's directory, below the top of a worktree
	Branch string `json:"branch,omitempty"`
	// Worktree is git's name for the linked worktree that the project is in, if it is in one.
	Worktree string `json:"worktree,omitempty"`
	// Commit is the task's work as last saved. Before its first turn it is
	// where the branch starts.
	Commit string `json:"commit,omitempty"`
	// Upstream is set if the work travels between workers through the store. Repo is
	// then only where the last of them had it.
	Upstream Upstream `json:"upstream,omitzero"`
}

// Travels reports whether the work passes between workers through the store.
func (w Workspace) Travels() bool { return w.Upstream != Upstream{} }

// Upstream is where a worker gets the history that a task's bundles build on: a
// project, or else a branch of a repository on the forge.
type Upstream struct {
	Project string `json:"project,omitempty"`
	Repo    string `json:"repo,omitempty"`
	Branch  string `json:"branch,omitempty"`
}

// Name returns the project's or the repository's.
func (u Upstream) Name() string { return u.Project + u.Repo }

// Work is a task's workspace, and what has still to be merged into it.
type Work struct {
	Workspace
	Unmerged []Source `json:"unmerged,omitempty"`
	// Marked lists files that were saved with conflict markers still in them.
	Marked []string `json:"marked,omitempty"`
	Kept   Kept     `json:"kept,omitzero"`
}

// Kept is the files that a task's agent made and its branch does not have, such as
// ignored ones. Paths start at the top of the repository.
type Kept struct {
	Ref   string   `json:"ref,omitempty"` // of their archive, in the store
	Count int      `json:"count,omitempty"`
	Bytes int64    `json:"bytes,omitempty"`
	Files []string `json:"files,omitempty"` // the first few
	// Warnings name what was left off the branch, and what is not kept.
	Warnings []string `json:"warnings,omitempty"`
}

// Settled reports whether everything is merged and every conflict resolved.
func (w Work) Settled() bool { return len(w.Unmerged) == 0 && len(w.Marked) == 0 }

// Source is another task's work, to be merged.
type Source struct {
	Branch string `json:"branch"`
	Commit string `json:"commit"`
}
