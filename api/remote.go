package api

import "regexp"

// Permissions over the forge. Each is also the name of its tool.
const (
	PermCreatePR         = "create_pr"
	PermComment          = "comment"
	PermLabelIssue       = "label_issue"
	PermMergePR          = "merge_pr"
	PermCreateRepository = "create_repository"
)

var repoName = regexp.MustCompile(`^\w[\w.-]{0,99}/\.{0,2}[\w-][\w.-]{0,99}$`)

// IsRepo reports whether name is a repository's, as owner/name.
func IsRepo(name string) bool { return repoName.MatchString(name) }
