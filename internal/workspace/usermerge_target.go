package workspace

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// A target is the user's branch that a merge goes into.
type target struct {
	repo   string
	branch string
	tip    string // "" if it has no commit yet
	top    string // of the checkout that has it, or ""
	user   user   // in that checkout, or else where the user is
}

func (t target) ref() string { return "refs/heads/" + t.branch }

// steadily runs f while no other merge is moving a branch of the repository.
func (t target) steadily(ctx context.Context, f func() error) error {
	return exclusively(ctx, t.repo, f)
}

// findTarget refuses a branch that something else is at work on.
func findTarget(ctx context.Context, s api.State, o MergeOptions) (t target, err error) {
	repo := s.Work.Repo
	t.repo = repo
	for _, dir := range []string{o.Dir, s.Project, repo} {
		if t.user.dir = dir; dir != "" && inRepository(ctx, dir, repo) {
			break
		}
	}
	g := git{dir: t.user.dir}
	current, err := g.output(ctx, "branch", "--show-current")
	if err != nil {
		return t, err
	}
	if t.branch = cmp.Or(o.Into, current); t.branch == "" {
		return t, cmp.Or(checkIdle(ctx, g), error(api.Errorf(api.CodeNotAllowed, "HEAD is detached in %s; switch to a branch, or name one with --into", t.user.dir)))
	}
	if !strings.ContainsRune(t.branch, 0) && g.run(ctx, "check-ref-format", t.ref()) == nil {
		t.tip, err = g.resolve(ctx, t.ref())
	}
	if err != nil {
		return t, err
	} else if t.tip == "" && t.branch != current {
		return t, api.Errorf(api.CodeBadArgument, "there is no local branch %.100q to merge into; `git branch` lists them", t.branch)
	}

	if taskHas(repo, t.branch) {
		return t, api.Errorf(api.CodeNotAllowed, "%s is in use by a task; wait until that has ended, or name another branch with --into", t.branch)
	}
	// A rebase detaches HEAD, and fails at its end if its branch has moved.
	for _, gitDir := range append(entries(repo), repo) {
		for _, note := range []string{"rebase-merge/head-name", "rebase-apply/head-name"} {
			if readLine(filepath.Join(gitDir, note)) == t.ref() {
				return t, api.Errorf(api.CodeLocalChanges, "a rebase of %s is in progress; nothing was changed. Finish or abort it first", t.branch)
			}
		}
	}
	if t.branch == current {
		t.top, _ = g.output(ctx, "rev-parse", "--show-toplevel") // A bare repository has none.
	}
	if t.top == "" {
		if t.top, err = g.output(ctx, "for-each-ref", "--format=%(worktreepath)", t.ref()); err != nil || t.top == "" {
			return t, err
		}
	}
	if !inRepository(ctx, t.top, repo) {
		return t, fmt.Errorf("%s is checked out in %s, which cannot be read; if that is gone for good, run `git worktree prune`", t.branch, t.top)
	}
	t.user.dir = t.top
	return t, checkIdle(ctx, git{dir: t.top})
}

func inRepository(ctx context.Context, dir, repo string) bool {
	found, err := git{dir: dir}.output(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	return err == nil && found == repo
}

// checkIdle refuses a checkout that is in the middle of something.
func checkIdle(ctx context.Context, g git) error {
	gitDir, err := g.output(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	for _, op := range []struct{ sign, name string }{
		{"rebase-merge", "rebase"},
		{"rebase-apply", "rebase or `git am`"},
		{"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"},
		{"REVERT_HEAD", "revert"},
		{"sequencer", "cherry-pick or revert"},
	} {
		if exists(filepath.Join(gitDir, op.sign)) {
			return api.Errorf(api.CodeLocalChanges, "a %s is in progress in %s; nothing was changed. Finish or abort it first", op.name, g.dir)
		}
	}
	return nil
}

// checkLocal refuses a merge that would write where the user has something that no
// commit holds. Git checks too, but would bring back a file that the user deleted.
func (t target) checkLocal(ctx context.Context, files []api.FileDiff) error {
	if t.top == "" {
		return nil
	}
	edited, err := t.user.output(ctx, "--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=all")
	if err != nil {
		return err
	}
	others, err := t.user.output(ctx, "ls-files", "-z", "--others") // ignored ones too
	if err != nil {
		return err
	}
	local := splitRecords(others)
	for _, record := range splitRecords(edited) {
		local = append(local, record[len("XY "):])
	}

	written := lo.FlatMap(files, func(f api.FileDiff, _ int) []string { return []string{f.Path, f.OldPath} })
	if local = lo.Reject(local, outside(written)); len(local) == 0 {
		return nil
	}
	slices.Sort(local)
	return api.Errorf(api.CodeLocalChanges, "the merge would overwrite what is not committed in %s: %s; nothing was changed. Commit, stash or move that first",
		t.top, some(slices.Compact(local)))
}

// advance moves the branch, and its checkout, forward to commit.
func (t target) advance(ctx context.Context, commit, reason string) error {
	// Signing may have kept the user waiting, with time to do something else.
	g := git{dir: t.user.dir}
	tip, err := g.resolve(ctx, t.ref())
	if err != nil {
		return err
	}
	if current, _ := g.output(ctx, "branch", "--show-current"); tip != t.tip || t.top != "" && current != t.branch {
		return errMoved
	}
	if t.top == "" {
		return t.user.finish(ctx, reason, "update-ref", "-m", reason, t.ref(), commit, t.tip)
	}
	err = t.user.finish(ctx, reason, "-c", "branch."+t.branch+".mergeOptions=", "merge", "--quiet", "--ff-only",
		"--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures", commit)
	// What status does not show: a file marked as unchanged, or a name in another case.
	if err != nil && (strings.Contains(err.Error(), "would be overwritten") || strings.Contains(err.Error(), "unmerged files")) {
		return api.Errorf(api.CodeLocalChanges, "nothing was changed: %v", err)
	}
	return err
}
