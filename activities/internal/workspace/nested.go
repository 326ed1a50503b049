package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

const gitlinkMode = "160000"

// flatten makes git treat a repository that an agent created or cloned inside
// the checkout as an ordinary directory, and returns the status after that.
// Git would otherwise refuse it, or record a gitlink to a commit that vanishes
// with the worktree.
func (c checkout) flatten(ctx context.Context, modules []module, last string) (status, error) {
	for done := []string(nil); ; {
		st, err := c.git().status(ctx, "--untracked-files=all", "--ignore-submodules=dirty")
		if err != nil {
			return st, err
		}
		nested := st.nested
		if last != "" && (st.gitlinks || st.head != last) {
			added, err := c.addedRepositories(ctx, modules, last)
			if err != nil {
				return st, err
			}
			nested = append(nested, added...)
		}
		if len(nested) == 0 {
			return st, nil
		}
		if slices.Equal(nested, done) {
			return st, fmt.Errorf("git cannot save the files in %q, which is a repository of its own; remove its .git", nested[0])
		}
		// Git descends into any directory that has an entry in the index. This
		// entry names no file, so `git add` drops it before its ID is looked up.
		id := strings.Repeat("1", max(len(last), len(st.head)))
		var info strings.Builder
		for _, dir := range nested {
			fmt.Fprintf(&info, "0 %s\t%s\x00100644 %[1]s\t%[2]s/.baton-placeholder\x00", id, dir)
		}
		if err := c.git().input(info.String()).run(ctx, "update-index", "-z", "--index-info"); err != nil {
			return st, err
		}
		done = nested
	}
}

// addedRepositories returns the nested repositories that the agent itself has
// staged or committed since last without making them submodules.
func (c checkout) addedRepositories(ctx context.Context, modules []module, last string) ([]string, error) {
	records, err := c.git().records(ctx, "diff-index", "--cached", "-z", "--no-renames", "--ignore-submodules=none", last, "--")
	if err != nil {
		return nil, err
	}
	var added []string
	for pair := range slices.Chunk(records, 2) {
		mode, path := strings.Fields(pair[0])[1], pair[1]
		if mode == gitlinkMode && exists(filepath.Join(c.top, path, ".git")) && !hasModule(modules, path) {
			added = append(added, path)
		}
	}
	return added, nil
}
