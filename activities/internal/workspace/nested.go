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
		st, err := c.git().status(ctx, "--untracked-files=all", "--ignore-submodules=none")
		if err != nil {
			return st, err
		}
		nested := st.suspects
		if last != "" && st.head != last {
			committed, err := c.changedGitlinks(ctx, last)
			if err != nil {
				return st, err
			}
			nested = append(nested, committed...)
		}
		nested = slices.DeleteFunc(nested, func(dir string) bool {
			return slices.Contains(done, dir) || hasModule(modules, dir) ||
				!c.holds(dir) || !exists(filepath.Join(c.top, dir, ".git"))
		})
		if len(nested) == 0 {
			return st, nil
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
		done = append(done, nested...) // and look again, for repositories inside these
	}
}

// changedGitlinks returns the paths of the gitlinks that are new or have moved since last.
func (c checkout) changedGitlinks(ctx context.Context, last string) ([]string, error) {
	records, err := c.git().records(ctx, "diff-index", "--cached", "-z", "--no-renames", "--ignore-submodules=none", last, "--")
	var paths []string
	for pair := range slices.Chunk(records, 2) {
		if strings.Fields(pair[0])[1] == gitlinkMode {
			paths = append(paths, pair[1])
		}
	}
	return paths, err
}
