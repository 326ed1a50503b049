package api

// Workspace says where a task's files are. Outside git it is the zero value,
// and the task runs in the project's directory.
type Workspace struct {
	Repo   string `json:"repo,omitempty"`   // the repository's common git directory
	Subdir string `json:"subdir,omitempty"` // the project's directory, below the top of a worktree
	Branch string `json:"branch,omitempty"`
	// Commit is the task's work as last saved. Before its first turn it is
	// where the branch starts.
	Commit string `json:"commit,omitempty"`
}

// Work is a task's workspace, and what has still to be merged into it.
type Work struct {
	Workspace
	Unmerged []Source `json:"unmerged,omitempty"`
	// Marked lists files that were saved with conflict markers still in them.
	Marked []string `json:"marked,omitempty"`
}

// Settled reports whether everything is merged and every conflict resolved.
func (w Work) Settled() bool { return len(w.Unmerged) == 0 && len(w.Marked) == 0 }

// Source is another task's work, to be merged.
type Source struct {
	Branch string `json:"branch"`
	Commit string `json:"commit"`
}
