package policy

import (
	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// RolePermissions lists what a role, or a spawn policy, may grant.
func RolePermissions() []string {
	return []string{api.PermCreatePR, api.PermComment, api.PermLabelIssue, api.PermManageIssues, api.PermWorkIssues, api.PermReviewIssues}
}

// TaskPermissions lists what a task file may grant.
func TaskPermissions() []string {
	return append(RolePermissions(), api.PermMergePR, api.PermCreateRepository)
}

// WritesToRepo reports whether a grant may change its repository on the forge.
func WritesToRepo(g api.Grant) bool {
	return lo.Some(g.Tools, []string{api.PermCreatePR, api.PermComment, api.PermLabelIssue, api.PermMergePR})
}
