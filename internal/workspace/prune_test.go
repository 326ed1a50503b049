package workspace

import (
	"path/filepath"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
)

func TestBranchesAndTheirDeletion(t *testing.T) {
	t.Parallel()
	dir := tempDir(t)
	sh(t, dir, `git init -q -b main; echo a >a; ci
work() { git switch -qc "baton/$1" "$2"; echo "$1" >"$1"; ci; }
work merged main; work child main; work squashed baton/child; work open main; work pushed main
git update-ref refs/remotes/origin/proposal baton/pushed
git switch -q main; git merge -q baton/merged
git merge -q --squash baton/squashed; ci "Squash

Baton-Squashed: $(git rev-parse baton/squashed)"
git branch baton/moved; git branch baton/bisected; git pack-refs --all
git worktree add -q -b baton/mine elsewhere
git switch -q baton/bisected; git bisect start; git switch -q --detach`)
	ctx, repo := t.Context(), filepath.Join(dir, ".git")

	branches := lo.KeyBy(lo.Must(Branches(ctx, repo)), func(b Branch) string { return b.Name[len("baton/"):] })
	that := func(is func(Branch) bool) []string {
		return lo.Keys(lo.PickBy(branches, func(_ string, b Branch) bool { return is(b) }))
	}
	require.ElementsMatch(t, []string{"merged", "moved", "mine", "bisected"}, that(func(b Branch) bool { return b.Merged }))
	require.ElementsMatch(t, []string{"squashed", "child"}, that(func(b Branch) bool { return b.Squashed }))
	require.ElementsMatch(t, []string{"mine", "bisected"}, that(func(b Branch) bool { return b.CheckedOut }))

	sh(t, dir, "git branch -f baton/moved baton/open")
	for _, name := range []string{"moved", "mine", "bisected"} {
		require.Error(t, DeleteBranch(ctx, repo, branches[name]), name)
	}
	require.NoError(t, DeleteBranch(ctx, repo, branches["merged"]))
	require.Len(t, lo.Must(Branches(ctx, repo)), len(branches)-1)
}
