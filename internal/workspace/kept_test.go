package workspace

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// turn runs a script as an agent, saves its work, and returns what is kept beside the branch.
func (f *fixture) turn(tree *Tree, blobs Blobs, script string) api.Kept {
	f.t.Helper()
	require.NoError(f.t, tree.BeginAttempt(1))
	sh(f.t, tree.Dir(), script)
	f.save(tree)
	kept, err := tree.Keep(f.t.Context(), blobs, api.Kept{})
	require.NoError(f.t, err)
	return kept
}

func TestFilesUnderAnUnlistedGitlinkKeepTheWorktree(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "git init -q service; (cd service; echo 1 >f; ci); ci 2>/dev/null")
	tree := f.open("k")
	sh(t, tree.Dir(), "echo 2 >service/new; echo 2 >a")
	_, err := f.Release(t.Context(), "k", f.ws("k"), "End", keepNothing)
	requireCode(t, err, api.CodeWorkspaceError, "service cannot be saved")
	assert.Equal(t, "2\n2", sh(t, tree.Dir(), "git show HEAD:a; cat service/new"))
}

func TestFilterThatGivesNothingKeepsTheWorktree(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo 'a filter=x' >.git/info/attributes; git config filter.x.clean 'cat >/dev/null'")
	sh(t, f.open("k").Dir(), "echo 2 >a")
	for range 2 {
		_, err := f.Release(t.Context(), "k", f.ws("k"), "End", keepNothing)
		requireCode(t, err, api.CodeWorkspaceError, `"a" gives nothing`)
	}
}

func TestWhatPassesTheLimitIsNamed(t *testing.T) {
	t.Parallel()
	f, blobs := newFixture(t, "echo '*.bin' >.gitignore; ci"), &memory{}
	tree := f.open("k")
	large := func(name string) {
		require.NoError(t, writeLine(filepath.Join(tree.Dir(), name), ""))
		require.NoError(t, os.Truncate(filepath.Join(tree.Dir(), name), maxKeptBytes+1))
	}
	large("large.bin")
	kept := f.turn(tree, blobs, "echo 1 >small.bin")
	assert.Equal(t, files{"small.bin": "1"}, f.unpacked(blobs, kept))
	assert.Regexp(t, `not kept.*32 MiB.*"large.bin"$`, strings.Join(kept.Warnings, "\n"))

	large("large.key")
	f.save(tree)
	_, err := tree.Keep(t.Context(), blobs, kept)
	requireCode(t, err, api.CodeWorkspaceError, "large.key")
}

func TestOnlyTheAgentsFilesAreKeptOrHiddenFromACheck(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for _, listed := range []bool{true, false} {
		f, blobs := newFixture(t, withModules+`printf '*.gen\n.env\ndist\n' >.gitignore; ci; echo mine >.env`), &memory{}
		tree := f.open("k")
		f.furnish(tree, "mkdir dist; echo setup | tee setup.gen dist/setup", ".env")
		if !listed { // as an earlier build left it
			require.NoError(t, os.Remove(tree.note(providedNote)))
			ended, _ := stampOf(tree.note(setupDoneNote))
			require.Eventually(t, func() bool { return ended.asOf(time.Now()) == ended }, time.Minute, time.Millisecond)
		}
		const list = "echo $(find . -name '*.gen' -o -name '.env' -o -path './dist/*' | sort)"
		want := files{"own.gen": "1", "lib/own.gen": "1"}
		kept := f.turn(tree, blobs, "echo '*.gen' >lib/.gitignore; echo 1 | tee own.gen lib/own.gen dist/own")
		assert.Equal(t, want, f.unpacked(blobs, kept))
		commit := f.save(tree)

		hidden, err := tree.BeginCheck(t.Context(), commit)
		require.NoError(t, err)
		assert.ElementsMatch(t, lo.Keys(want), hidden)
		assert.Equal(t, "./.env ./dist/setup ./setup.gen", sh(t, tree.Dir(), list))
		sh(t, tree.Dir(), "echo check | tee check.gen own.gen dropping a")

		// The worker is killed in the check.
		tree = f.open("k")
		assert.Equal(t, "./.env ./check.gen ./dist/own ./dist/setup ./lib/own.gen ./own.gen ./setup.gen", sh(t, tree.Dir(), list))
		assert.Equal(t, want, f.unpacked(blobs, f.turn(tree, blobs, ":")))
		assert.Equal(t, commit, f.save(tree))
	}
}

func TestCheckGetsAnewWhatTheAgentChangedOfTheSetups(t *testing.T) {
	t.Parallel()
	f, blobs := newFixture(t, "echo '*.gen' >.gitignore; ci; echo mine >.env"), &memory{}
	tree := f.open("k")
	const setup, read = "cat a | tee a.gen >made", "echo $(cat a.gen made .env)"
	f.furnish(tree, setup, ".env")
	kept := f.turn(tree, blobs, "echo 2 >a; echo forged | tee a.gen made .env")
	assert.Equal(t, files{"a.gen": "forged"}, f.unpacked(blobs, kept))

	for range 2 {
		_, err := tree.BeginCheck(t.Context(), f.save(tree))
		require.NoError(t, err)
		f.furnish(tree, setup, ".env")
		assert.Equal(t, "2 2 mine", sh(t, tree.Dir(), read))
		require.NoError(t, tree.EndCheck(t.Context()))
		assert.Equal(t, "forged forged forged", sh(t, tree.Dir(), read))
	}
	assert.Equal(t, ".gitignore:*.gen a:2 b:b", f.files(f.release("k")))
}

func TestMergeDestroysNothingThatIsKept(t *testing.T) {
	t.Parallel()
	f, blobs := newFixture(t, "echo notes >.gitignore; ci"), &memory{}
	const theirs = "echo theirs | tee .env notes; git add -f notes; "
	clean, conflicting := f.task("1", theirs+"ci"), f.task("2", theirs+"echo 2 >a; ci")
	tree := f.open("k")
	f.turn(tree, blobs, "echo ours | tee .env notes other.env a")

	require.Len(t, f.merge(tree, conflicting), 1)
	assert.Equal(t, files{".env": "ours", "notes": "ours", "other.env": "ours"}, f.unpacked(blobs, f.turn(tree, blobs, ":")))
	require.Empty(t, f.merge(tree, clean))
	assert.Equal(t, files{"baton-originals/.env": "ours", "baton-originals/notes": "ours", "other.env": "ours"}, f.unpacked(blobs, f.turn(tree, blobs, ":")))
	assert.Equal(t, ".env:theirs .gitignore:notes a:ours b:b notes:theirs", f.files(f.save(tree)))
}

func TestMergeChangesAFileThatAttributesWouldRenormalise(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `printf '1\r\n' | tee c d; ci; echo '* text eol=lf' >.gitattributes; git add .gitattributes; git commit -qm lf`)
	child := f.task("1", "echo 2 >c")
	assert.Equal(t, "b\nc", f.sh("git diff --name-only main "+f.task("k", "touch c d; echo 2 >b", child).Commit))
	tree := f.open("late")
	sh(t, tree.Dir(), "touch -t 200101010000 c d; echo 2 >b")
	require.Empty(t, f.merge(tree, child))
	assert.Equal(t, "b\nc", f.sh("git diff --name-only main "+f.save(tree)))
}

func TestWorktreeThatWasDeletedAndWrittenToIsNotAnEdit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	tree := f.open("k")
	assert.False(t, f.Intact("k", f.ws("k")))
	require.NoError(t, tree.BeginAttempt(1))
	assert.True(t, f.Intact("k", f.ws("k")))

	sh(t, f.dir, "rm -r k; mkdir k; echo 1 >k/late")
	_, err := tree.Save(t.Context(), "Turn")
	requireCode(t, err, api.CodeWorkspaceError, "deleted")
	assert.Equal(t, "a:a b:b late:1", f.files(f.save(f.open("k"))))
	assert.False(t, f.Intact("k", f.ws("k")))
}

func TestUntouchedFilesAreNotRead(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	tree := f.open("k")
	settled, _ := stampOf(tree.note(readyNote))
	require.Eventually(t, func() bool { return settled.asOf(time.Now()) == settled }, time.Minute, time.Millisecond)
	f.save(tree)
	cache, _ := readNote[statCache](tree.note(statCacheNote))
	for p, r := range cache.Files {
		r.Raw = "" // which only a read fills in again
		cache.Files[p] = r
	}
	require.NoError(t, writeNote(tree.note(statCacheNote), cache))

	sh(t, tree.Dir(), "echo 2 >a")
	l, err := tree.scanAtHead(t.Context(), false)
	require.NoError(t, err)
	assert.NotEmpty(t, l.files["a"].Raw)
	assert.Empty(t, l.files["b"].Raw)
}

func TestGitThatHangsEndsAfterACancel(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `echo 'new filter=x' >.git/info/attributes; git config filter.x.clean "touch '$PWD/began'; sleep 600"`)
	tree := f.open("k")
	sh(t, tree.Dir(), "echo 1 >new")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for !exists(filepath.Join(f.user, "began")) && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	_, err := tree.Save(Steady(ctx, time.Millisecond), "Turn")
	requireCode(t, err, api.CodeWorkspaceError, "filter or a merge driver that hangs")

	f.sh("git config --unset filter.x.clean")
	commit, err := tree.Save(Steady(ctx, time.Minute), "Turn")
	require.NoError(t, err)
	assert.Equal(t, "a:a b:b new:1", f.files(commit))
}

func TestNoWorktreeIsBegunThatDoesNotFit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	f.free = func(string) uint64 { return 5 << 10 }
	_, err := f.Open(t.Context(), "k", f.ws("k"))
	requireCode(t, err, api.CodeWorkspaceError, syscall.ENOSPC.Error()+": a new worktree needs 8.0 KiB")
	assert.Empty(t, taskDirs(f.root.Repo))
	f.free = func(string) uint64 { return 8 << 10 }
	f.open("k")
}
