package workspace

import (
	"context"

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
