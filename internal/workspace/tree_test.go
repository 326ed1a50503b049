package workspace

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// The user has a branch, theirs, that changes a.
const withBranch = "git checkout -qb theirs; echo t >a; ci; git checkout -q main"

const usersBranches = "git rev-parse main theirs"

func TestSaveLosesNothing(t *testing.T) {
	t.Parallel()
	const stopped = "echo 1 >a; ci; echo 2 >c; ci; "
	for name, c := range map[string]struct{ agent, want string }{
		"edits":               {"echo 1 >a; rm b; mkdir d; echo 2 >d/c", "a:1 d/c:2"},
		"commits":             {"echo 1 >a; ci; echo 2 >b", "a:1 b:2"},
		"killed in git":       {`echo 1 >a; touch "$(git rev-parse --git-path index.lock)"`, "a:1 b:b"},
		"new branch":          {"git checkout -qb mine; echo 1 >a; ci; echo 2 >b", "a:1 b:2"},
		"user's branch":       {"echo 1 >b; ci; git checkout -q theirs; echo 2 >c", "a:t b:1 c:2"},
		"only looks":          {"echo 1 >b; ci; git checkout -q --detach main", "a:a b:1"},
		"detached":            {"git checkout -q --detach; echo 1 >a; ci; echo 2 >b", "a:1 b:2"},
		"detached, diverging": {"echo 1 >a; rm b; ci; git checkout -q HEAD~; echo 2 >a; echo 2 >b", "a:2 b:2"},
		"orphan":              {"git checkout -q --orphan mine; echo 1 >a", "a:1 b:b"},
		"deletes its branch":  {"git checkout -qb mine; git branch -qD baton/x.k; echo 1 >a", "a:1 b:b"},
		"amends the base":     {"rm b; git commit -qa --amend -m new", "a:a"},
		"half a rebase":       {stopped + "git rebase theirs || echo 3 >a", "a:3 b:b c:2"},
		"half an old rebase":  {stopped + "git rebase --apply theirs || echo 3 >a", "a:3 b:b c:2"},
		"rebasing elsewhere":  {"git checkout -qb mine; " + stopped + "git rebase theirs || echo 3 >a", "a:3 b:b c:2"},
		"half a cherry-pick":  {stopped + "git cherry-pick theirs || echo 3 >a", "a:3 b:b c:2"},
		"half an am":          {stopped + "git format-patch -1 --stdout theirs | git am || echo 3 >a", "a:3 b:b c:2"},
		"git init":            {"git init -q d; echo 1 >d/f; git init -q d/e; echo 2 >d/e/f; git init -q empty", "a:a b:b d/e/f:2 d/f:1"},
		"clone":               {`git clone -q "../../my repo" d; echo 1 >d/a`, "a:a b:b d/a:1 d/b:b"},
		"clone, staged":       {`git clone -q "../../my repo" d; git add d`, "a:a b:b d/a:a d/b:b"},
		"clone, committed":    {`git clone -q "../../my repo" d; ci`, "a:a b:b d/a:a d/b:b"},
		"init over a file":    {"rm b; git init -q b; echo 1 >b/f", "a:a b/f:1"},
		"clone over a file":   {`rm b; git clone -q "../../my repo" b`, "a:a b/a:a b/b:b"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, withBranch)
			before := f.sh(usersBranches)
			tree := f.open("k")
			sh(t, tree.Dir(), c.agent)
			commit := f.save(tree)
			require.Equal(t, c.want, f.files(commit))
			require.Equal(t, commit, f.sh("git merge-base --is-ancestor main baton/x.k; git rev-parse baton/x.k"))
			require.Equal(t, before, f.sh(usersBranches))
			require.Equal(t, commit, f.save(tree))
			sh(t, tree.Dir(), "rm -rf empty")
			f.requireSettled(tree)
			require.Equal(t, commit, f.release("k"))
		})
	}
}

func TestSaveWithoutChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	tree := f.open("k")
	require.Equal(t, f.root.Commit, f.save(tree))
	sh(t, tree.Dir(), "echo 1 >a; git add a; echo a >a")
	require.Equal(t, f.root.Commit, f.save(tree))
}

func TestSaveIgnoresRedirectedGitFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	tree := f.open("k")
	sh(t, tree.Dir(), `echo 1 >a; rm -r .git; echo "gitdir: ../../my repo/.git" >.git`)
	commit, err := tree.Save(t.Context(), "--amend\x00 $(x)")
	require.NoError(t, err)
	require.Equal(t, "a:1 b:b", f.files(commit))
	require.Equal(t, "base\n--amend $(x)", f.sh("git status --porcelain; git log --format=%s main; git log -1 --format=%s "+commit))
}

func TestOddFileNames(t *testing.T) {
	t.Parallel()
	names := []string{" space ", "\"quote\"", "# branch.oid 1", "*", "--force", ":(top)x", "new\nline", "tab\there", "世界"}
	f := newFixture(t, "")
	write := func(tree *Tree, text string) {
		for _, name := range names {
			require.NoError(t, os.WriteFile(filepath.Join(tree.Dir(), name), []byte(text), 0o666))
		}
	}
	child, tree := f.open("child"), f.open("k")
	write(child, "1\n")
	write(tree, "2\n")
	source := f.task("child", "")
	require.Equal(t, names, f.begin(tree, source))
	require.Equal(t, names, f.begin(tree, source))
	require.Equal(t, names, tree.Marked(names))
}

func TestDiscard(t *testing.T) {
	t.Parallel()
	for name, agent := range map[string]string{
		"nothing":         "",
		"edit":            "echo 1 >a",
		"untracked":       "mkdir d; echo hidden >d/.gitignore; touch d/hidden",
		"commit":          "echo 1 >a; ci",
		"repository":      "git init -q d; touch d/f",
		"user's branch":   "git checkout -q theirs; echo 1 >b",
		"commit and hide": "echo 1 >a; ci; git checkout -q --detach main",
		"half a rebase":   "echo 1 >a; ci; git rebase theirs || true",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, withBranch+"; echo cache >.git/info/exclude")
			before := f.sh(usersBranches)
			tree := f.open("k")
			sh(t, tree.Dir(), "touch cache; "+agent)
			changed, err := tree.Discard(t.Context(), f.root.Commit)
			require.NoError(t, err)
			require.Equal(t, agent != "", changed)
			f.requireSettled(tree)
			require.Equal(t, "a\nb\ncache", sh(t, tree.Dir(), "ls"))
			require.Equal(t, f.root.Commit, f.release("k"))
			require.Equal(t, before, f.sh(usersBranches))
		})
	}
}
