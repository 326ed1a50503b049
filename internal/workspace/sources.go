package workspace

import (
	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// Commits returns the commit of each source.
func Commits(sources []api.Source) []string {
	return lo.Map(sources, func(s api.Source, _ int) string { return s.Commit })
}

// SourceBranches returns the branch of each source.
func SourceBranches(sources []api.Source) []string {
	return lo.Map(sources, func(s api.Source, _ int) string { return s.Branch })
}
