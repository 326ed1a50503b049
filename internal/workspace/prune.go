package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
)

// A Branch is one whose name says that it may be a task's.
type Branch struct {
	Name, Tip string
	Moved     time.Time
	// Merged is set if another kind of branch has all its commits, and Squashed if
	// one has them only through `baton merge --squash`.
	Merged, Squashed bool
	CheckedOut       bool
}

var (
	taskRef = regexp.MustCompile(`^refs/heads/baton[/-]`)
	// Any other branch of a remote may be a pull request that comes to nothing.
	remoteTrunk = regexp.MustCompile(`^refs/remotes/[^/]+/(HEAD|main|master)$`)
)

// Branches lists a repository's branches that start with baton/ or baton-.
func Branches(ctx context.Context, repo string) (branches []Branch, err error) {
	defer classify(&err)
	g := repository(repo)
	out, err := g.output(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(committerdate:unix) %(symref)", "refs/heads", "refs/remotes")
	if err != nil {
		return nil, err
	}
	var tips, trunks []string
	for line := range strings.Lines(out) {
		switch f := strings.Fields(line); {
		case len(f) == 3 && taskRef.MatchString(f[0]):
			name := strings.TrimPrefix(f[0], "refs/heads/")
			committed, _ := strconv.ParseInt(f[2], 10, 64)
			branches = append(branches, Branch{Name: name, Tip: f[1], Moved: lastMoved(repo, f[0], time.Unix(committed, 0)), CheckedOut: checkedOut(ctx, repo, name)})
			tips = append(tips, f[1])
		case len(f) == 3 && strings.HasPrefix(f[0], "refs/heads/"), remoteTrunk.MatchString(f[0]):
			trunks = append(trunks, f[1])
		}
	}
	if len(tips) == 0 || len(trunks) == 0 {
		return branches, nil
	}
	unmerged, err := g.commitsBeyond(ctx, tips, trunks)
	if err != nil {
		return nil, err
	}
	trailers, err := g.input(strings.Join(trunks, "\n")+"\n").output(ctx,
		"rev-list", "--stdin", "--grep=^"+squashTrailer, "--no-commit-header", "--format=%(trailers:key="+squashTrailer+",valueonly)")
	if err != nil {
		return nil, err
	}
	squashed := lo.Filter(strings.Fields(trailers), func(id string, _ int) bool { return lo.HasKey(unmerged, id) })
	unsquashed, err := g.commitsBeyond(ctx, tips, append(trunks, squashed...))
	if err != nil {
		return nil, err
	}
	for i, b := range branches {
		branches[i].Merged = !lo.HasKey(unmerged, b.Tip)
		branches[i].Squashed = !branches[i].Merged && !lo.HasKey(unsquashed, b.Tip)
	}
	return branches, nil
}

// commitsBeyond returns the commits of tips that none of bases has.
func (g git) commitsBeyond(ctx context.Context, tips, bases []string) (map[string]struct{}, error) {
	out, err := g.input(strings.Join(tips, "\n")+"\n^"+strings.Join(bases, "\n^")+"\n").output(ctx, "rev-list", "--stdin")
	return lo.Keyify(strings.Fields(out)), err
}

// lastMoved allows for a branch that was made just now at an old commit.
func lastMoved(repo, ref string, committed time.Time) time.Time {
	for _, path := range []string{ref, "logs/" + ref, "reftable/tables.list"} {
		if info, err := os.Stat(filepath.Join(repo, path)); err == nil {
			committed = lo.Latest(committed, info.ModTime())
		}
	}
	return committed
}

// checkedOut reports whether a task or a checkout of the user's has a branch.
func checkedOut(ctx context.Context, repo, branch string) bool {
	return taskHas(repo, branch) || userHas(ctx, repo, branch)
}

// DeleteBranch fails if the branch has moved since it was listed, or is checked out.
func DeleteBranch(ctx context.Context, repo string, b Branch) error {
	ref := "refs/heads/" + b.Name
	return exclusively(ctx, repo, func() error {
		if checkedOut(ctx, repo, b.Name) {
			return errors.New("it is checked out")
		}
		// A git that was killed would leave the user's packed-refs locked.
		return user{dir: repo}.finish(ctx, "baton gc", "--git-dir="+repo, "-c", "core.packedRefsTimeout=10000", "update-ref", "--no-deref", "-d", ref, b.Tip)
	})
}

// Expendable says why a worker's clone holds something that its remote lacks, if it does.
func Expendable(ctx context.Context, repo string) error {
	if len(entries(repo))+len(taskDirs(repo)) > 0 {
		return errors.New("it has a worktree")
	}
	own, err := repository(repo).output(ctx, "rev-list", "--max-count=1", "--branches", "--not", "--remotes")
	if err == nil && (own != "" || hasFiles(filepath.Join(repo, "baton", "modules"))) {
		return errors.New("it has commits that were not on its remote when it was last fetched")
	}
	return err
}

// Retire moves a worker's clone in dir to another path, if may allows that while nothing
// can fetch into it or add a worktree.
func Retire(ctx context.Context, dir, repo, to string, may func() error) error {
	move := func() error {
		return exclusively(ctx, repo, func() error {
			if err := may(); err != nil {
				return err
			}
			return os.Rename(dir, to)
		})
	}
	if dir == repo {
		return move()
	}
	return Mirror{Dir: dir}.locked(ctx, move)
}
