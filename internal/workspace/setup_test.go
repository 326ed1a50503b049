package workspace

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// furnish returns the warnings, a line each.
func (f *fixture) furnish(tree *Tree, setup string, patterns ...string) string {
	f.t.Helper()
	warnings, err := tree.SetUp(f.t.Context(), Setup{Project: f.user, Copy: patterns, Run: func() error {
		sh(f.t, tree.Dir(), setup)
		return nil
	}})
	require.NoError(f.t, err)
	return strings.Join(warnings, "\n")
}

func TestLocalFilesAreNeverCommittedOrRemoved(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for name, agent := range map[string]string{
		"edits":             "echo more >>.env; echo more >>made",
		"stages":            "git add -f .env ignored.env made",
		"unignores":         "printf '!*.env\\n!made\\n' >.gitignore",
		"commits":           "git add -f .env ignored.env; ci one; git rm -q --cached .env; git commit -qm two",
		"leaves a branch":   "git checkout -q --detach; git add -f .env made; ci",
		"stops in a rebase": "echo 1 >a; git commit -qam one; echo 2 >b; git commit -qam two; GIT_SEQUENCE_EDITOR='sed -i.old 1s/pick/edit/' git rebase -qi HEAD~2",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, "echo ignored.env >.gitignore; ci; echo secret >.env; echo secret >ignored.env")
			for _, key := range []string{"saved", "discarded"} {
				tree := f.open(key)
				f.furnish(tree, "echo secret >made", "*.env")
				sh(t, tree.Dir(), agent+"; echo work >c")
				snapshot, err := tree.Snapshot(t.Context(), "Now")
				require.NoError(t, err)
				commits := []string{snapshot}
				if key == "saved" {
					commits = append(commits, f.save(tree))
				} else {
					_, err := tree.Discard(t.Context(), f.root.Commit)
					require.NoError(t, err)
					assert.NoFileExists(t, filepath.Join(tree.Dir(), "c"))
				}
				for _, commit := range commits {
					assert.Contains(t, f.files(commit), "c:work")
					assert.NotContains(t, f.sh("git log -p -m "+commit), "secret")
				}
				changed, err := tree.Discard(t.Context(), tree.ws.Commit)
				require.NoError(t, err)
				assert.False(t, changed)
				assert.Equal(t, "3", sh(t, tree.Dir(), "cat .env ignored.env made | grep -c secret"))
			}
			if name == "edits" || name == "unignores" {
				assert.NotContains(t, f.sh("git cat-file --batch-all-objects --batch"), "secret")
			}
		})
	}
}

func TestCopyTakesUntrackedFilesAndFollowsNoLinkOfTheBranch(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `mkdir app ../outside; cd app; echo t >tracked; ln -s ../../outside trap; ln -s ../../outside/x bait; ci
		git branch start; git rm -q trap bait; git commit -qm gone; mkdir -p trap conf/deep; echo x >trap/x; echo x >bait
		echo edited >tracked; echo 1 >conf/deep/one.key; chmod 700 conf/deep/one.key; ln -s deep/one.key conf/near
		echo far >../../far; ln -s ../../far linked; ln -s nowhere dangling; echo 2 >'[two].key'; echo no >other`)
	f.root.Commit = f.sh("git rev-parse start")
	tree := f.open("a")
	warnings := f.furnish(tree, ":", "conf/", "**/*.key", "linked", "dangling", "tracked", "missing", "trap", "bait")
	assert.Regexp(t, `(?s)"tracked" matches no.*"missing" matches no.*in their way: "trap/x", "bait".*no file: "dangling"`, warnings)
	assert.Equal(t, "1\n2\nfar\nt", sh(t, tree.Dir(), `test -x conf/deep/one.key; test -L conf/near; test ! -L linked; test ! -e other; cat conf/near '[two].key' linked tracked`))
	assert.Empty(t, f.sh("ls ../../outside"))
	assert.Equal(t, f.root.Commit, f.save(tree))
}

func TestSetupRunsOnceAndLeavesNoWork(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo cache >.gitignore; ci; echo mine >.env; echo mine >notes")
	dependency := f.task("dep", "echo dep >dep")
	tree, failure := f.open("a"), errors.New("killed")
	_, err := tree.SetUp(t.Context(), Setup{Sources: []api.Source{dependency}, Project: f.user, Copy: []string{".env"}, Run: func() error {
		sh(t, tree.Dir(), "test -f dep; echo half >cache; echo half >half; echo half >a; ci")
		return failure
	}})
	require.ErrorIs(t, err, failure)
	snapshot, err := tree.Snapshot(t.Context(), "Now")
	require.NoError(t, err)
	assert.Equal(t, dependency.Commit, snapshot)

	tree = f.open("a")
	warnings := f.furnish(tree, `test ! -e cache; test ! -e half; test -f .env; echo lock >a; echo x >cache
		mkdir gen many; echo x >gen/x; i=0; while [ $i -lt 100 ]; do i=$((i+1)); : >many/$i; done`, ".env", "notes")
	assert.Regexp(t, `put back: "a"\n.*: "gen/x", "many"$`, warnings)
	assert.Empty(t, f.furnish(f.open("a"), "false"))

	sh(t, tree.Dir(), "echo own >gen/own; echo x >many/later")
	require.Empty(t, f.merge(tree, f.task("child", "echo theirs >notes")))
	assert.Equal(t, ".gitignore:cache a:a b:b dep:dep gen/own:own notes:theirs", f.files(f.release("a")))
	assert.False(t, f.open("a").IsSetUp())
}
