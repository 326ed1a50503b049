package workspace

import (
	"cmp"
	"context"
	"strings"

	"github.com/samber/lo"
)

// Origin returns the address of a project's remote origin, as it is written and as
// the user's settings rewrite it. There is none outside git.
func Origin(ctx context.Context, project string) []string {
	g := git{dir: project}
	written, err := g.output(ctx, "config", "--get", "remote.origin.url")
	if err != nil {
		return nil
	}
	rewritten, _ := g.output(ctx, "remote", "get-url", "origin")
	return lo.Compact([]string{written, rewritten})
}

// BranchOf returns the name that the origin would have for the branch that base
// names, or "" if it names none. An empty base is HEAD.
func BranchOf(ctx context.Context, project, base string) string {
	ref, _ := git{dir: project}.output(ctx, "rev-parse", "--quiet", "--verify", "--symbolic-full-name", "--end-of-options", cmp.Or(base, "HEAD"))
	for _, prefix := range []string{"refs/heads/", "refs/remotes/origin/"} {
		if branch, ok := strings.CutPrefix(ref, prefix); ok {
			return branch
		}
	}
	return ""
}
