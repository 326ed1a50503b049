package api

import (
	"regexp"
	"sync"
)

// Permissions over the forge. Each is also the name of its tool.
const (
	PermCreatePR         = "create_pr"
	PermComment          = "comment"
	PermLabelIssue       = "label_issue"
	PermMergePR          = "merge_pr"
	PermCreateRepository = "create_repository"
)

var repoName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\w[\w.-]{0,99}/\.{0,2}[\w-][\w.-]{0,99}$`)
})

// IsRepo reports whether name is a repository's, as owner/name.
func IsRepo(name string) bool { return repoName().MatchString(name) }

// CheckRepo refuses a name that is not a repository's.
func CheckRepo(name string) error {
	if IsRepo(name) {
		return nil
	}
	return Errorf(CodeBadArgument, "write a repository as owner/name, not %q", Clip(name, 60))
}

// Remote says how a task's work relates to the repository that its grant names. It
// is the zero value where there is no forge.
type Remote struct {
	// Head takes the pushes: the repository itself, or a fork of it. It is empty
	// for a task that had no need of the forge when it was queued.
	Head string `json:"head,omitempty"`
	// Cloned is set if the work is in the worker's own clone, not in the project.
	Cloned bool `json:"cloned,omitempty"`
	// Base and Start are the branch, if it was one, and the commit that the work began from.
	Base  string `json:"base,omitempty"`
	Start string `json:"start,omitempty"`
}

// Placement is where a task that is being queued will work.
type Placement struct {
	Remote Remote `json:"remote,omitzero"`
	// Workspace is set if that is another repository than its caller's.
	Workspace Workspace `json:"workspace,omitzero"`
	Warnings  []string  `json:"warnings,omitempty"`
}

// Pull is a task's pull request. It is recorded before it is opened, so that the
// task's end can see through what a crash or an outage has cut short.
type Pull struct {
	Attempt int    `json:"attempt,omitempty"`
	Title   string `json:"title,omitempty"`
	Body    Text   `json:"body,omitzero"`
	Base    string `json:"base,omitempty"`
	Draft   bool   `json:"draft,omitempty"`

	// These are set once it exists.
	URL    string `json:"url,omitempty"`
	Number int    `json:"number,omitempty"`
	Branch string `json:"branch,omitempty"` // on the forge
}

// Pending reports whether the pull request has been asked for, and not yet opened.
func (p Pull) Pending() bool { return p.Title != "" && p.URL == "" }
