package workspace

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/api"
)

const jobVariable = "WORKSPACE_TEST_JOB"

// A job is some whole tasks, run at once in a process of their own.
type job struct {
	Dir     string
	Tasks   map[string]api.Workspace
	Sources []api.Source
}

func runJob(text string) error {
	var j job
	if err := json.Unmarshal([]byte(text), &j); err != nil {
		return err
	}
	ctx := context.Background()
	var group errgroup.Group
	for key, ws := range j.Tasks {
		group.Go(func() error {
			m := New(j.Dir)
			tree, err := m.Open(ctx, key, ws)
			if err != nil {
				return err
			}
			if _, err := tree.MergeClean(ctx, j.Sources); err != nil {
				return err
			}
			if err := writeLine(filepath.Join(tree.Dir(), "key"), key); err != nil {
				return err
			}
			if ws.Commit, err = tree.Save(ctx, "Turn"); err != nil {
				return err
			}
			_, err = m.Release(ctx, key, ws, "End", keepNothing)
			return err
		})
	}
	return group.Wait()
}

func (f *fixture) start(keys []string, sources ...api.Source) *exec.Cmd {
	j := job{Dir: f.dir, Tasks: map[string]api.Workspace{}, Sources: sources}
	for _, key := range keys {
		j.Tasks[key] = f.ws(key)
	}
	text, err := json.Marshal(j)
	require.NoError(f.t, err)
	cmd := exec.CommandContext(f.t.Context(), os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), jobVariable+"="+string(text)), os.Stderr
	require.NoError(f.t, cmd.Start())
	return cmd
}

func TestSixteenAtOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	keys := strings.Split("abcdefghijklmnop", "")
	for _, cmd := range []*exec.Cmd{f.start(keys[:4]), f.start(keys[4:8]), f.start(keys[8:12]), f.start(keys[12:])} {
		require.NoError(t, cmd.Wait())
	}
	for _, key := range keys {
		require.Equal(t, "a:a b:b key:"+key, f.files(f.ws(key).Branch))
	}
	require.Empty(t, taskDirs(f.root.Repo))
}

func TestUserIsUntouched(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `git worktree add -q ../k; git worktree add -q ../unplugged; rm -r ../unplugged
		echo stashed >a; git stash -q; echo staged >a; git add a; echo edited >a; touch new; touch -t 200101010000 b`)
	const state = `find . ../k -type f ! -path './.git/objects/*' ! -path '*baton*' -exec cksum {} + | sort`
	before := f.sh(state)
	_, _, err := Locate(t.Context(), f.user, "", "x", "u")
	require.NoError(t, err)
	done := f.task("k", "echo 2 >b", f.task("child", "echo 1 >a"), f.task("other", "echo 3 >c"))
	require.Equal(t, "a:1 b:2 c:3", f.files(done.Commit))
	require.Equal(t, before, f.sh(state))
}

func TestUserSettingsHaveNoSay(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `printf '#!/bin/sh\necho $0 >>"%s/ran"; exit 1\n' "$PWD" >.git/fail; chmod +x .git/fail; mkdir -p .git/hooks
		for h in pre-commit prepare-commit-msg commit-msg post-commit post-checkout pre-merge-commit post-merge \
			reference-transaction post-index-change pre-auto-gc; do cp .git/fail .git/hooks/$h; done
		git config core.fsmonitor "'$PWD/.git/fail'"; git config gpg.program "$PWD/.git/fail"
		for s in commit.gpgsign=true merge.ff=only merge.verifySignatures=true pull.twohead=ours rerere.enabled=true \
			branch.baton/x.k.mergeOptions=--squash gc.auto=1 user.useConfigOnly=true core.autocrlf=input core.safecrlf=true \
			core.ignoreStat=true status.showUntrackedFiles=no status.showStash=true color.ui=always i18n.commitEncoding=latin1 \
			branch.autoSetupMerge=always commit.cleanup=strip core.commentChar=M; do git config "${s%=*}" "${s#*=}"; done`)
	one, two, three := f.task("1", "echo 1 >a"), f.task("2", `printf '2\r\n' >c`), f.task("3", "echo 3 >a")
	tree := f.open("k")
	require.Equal(t, []api.Source{three}, f.merge(tree, one, two, three))
	require.Equal(t, []string{"a"}, f.begin(tree, three))
	sh(t, tree.Dir(), "echo 13 >a")
	commit := f.release("k")
	require.NoFileExists(t, filepath.Join(f.user, "ran"))
	require.NoDirExists(t, filepath.Join(f.root.Repo, "rr-cache"))
	f.sh("git config --unset color.ui")
	require.Equal(t, "a:13 b:b c:2", f.files(commit))
	require.Equal(t, "Baton End\nBaton Merge baton/x.2", f.sh("git log --merges --topo-order --format='%an %s%e' "+commit))
}

func TestOpenAfterDamage(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	const all, saved = "a:1 b:2 new:3", "a:1 b:b"
	for name, c := range map[string]struct{ damage, want string }{
		"none":              {"", all},
		"locks":             {`touch .git/index.lock .git/HEAD.lock "$g/index.lock" "$g/HEAD.lock" "$g/../../refs/heads/baton/x.k.lock"`, all},
		".git deleted":      {"rm -r .git", all},
		".git redirected":   {`rm -r .git; echo "gitdir: $g/../.." >.git`, all},
		".git replaced":     {"rm -r .git; git init -q", all},
		"directory gone":    {"cd ..; rm -r k", saved},
		"half checked out":  {`rm a "$g/baton-ready" "$g/index"; touch "$g/index.lock"`, saved},
		"half registered":   {`rm a b new "$g/baton-ready" "$g/HEAD"; : >"$g/commondir"`, saved},
		"never registered":  {`rm -r a b new "$g"`, saved},
		"killed in a merge": {`touch "$g/baton-merging"`, saved},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, "")
			tree := f.open("k")
			sh(t, tree.Dir(), "echo 1 >a")
			f.save(tree)
			sh(t, tree.Dir(), "g='"+tree.gitDir+"'; echo 2 >b; echo 3 >new\n"+c.damage)
			tree = f.open("k")
			sh(t, tree.Dir(), "git add -A")
			require.Equal(t, c.want, f.files(f.save(tree)))
			f.requireSettled(tree)
			require.Empty(t, f.sh("git status --porcelain"))
		})
	}
}

func TestWorkerKilledWhileGitWritesFiles(t *testing.T) {
	t.Parallel()
	for _, step := range []string{"checkout", "merge"} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, "echo 'b filter=slow' >.git/info/attributes")
			child := f.task("child", "echo 1 >a; echo 1 >a2; echo 1 >b")
			if step == "merge" {
				sh(t, f.open("k").Dir(), "echo mine >c")
			}
			// The filter names its git, then holds it until that git is gone.
			pid := filepath.Join(f.user, "pid")
			f.sh(fmt.Sprintf(`git config filter.slow.smudge 'echo $PPID >"%s"; while kill -0 $PPID; do sleep 0.05; done'`, pid))
			worker := f.start([]string{"k"}, child)
			require.Eventually(t, func() bool { return readLine(pid) != "" }, 2*time.Minute, 10*time.Millisecond)
			require.NoError(t, worker.Process.Kill())
			require.Error(t, worker.Wait())
			awaitOrphan(t, readLine(pid))
			f.sh("git config --unset filter.slow.smudge")

			tree := f.open("k")
			require.Equal(t, "a\nb", sh(t, tree.Dir(), "git status --porcelain; cat a b"))
			require.Empty(t, f.merge(tree, child))
			require.Equal(t, step == "merge", strings.Contains(f.files(f.save(tree)), "c:mine"))
		})
	}
}

func TestStrangersFilesAreLeftAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "mkdir -p '../work trees/k'; touch '../work trees/k/precious'")
	_, err := f.Open(t.Context(), "k", f.ws("k"))
	requireCode(t, err, api.CodeWorkspaceError, "not a worktree")
	for _, key := range []string{"k", "", ".", "..", "../my repo"} {
		_, err = f.Release(t.Context(), key, f.ws("k"), "End", nil)
		requireCode(t, err, api.CodeWorkspaceError, "is not a")
	}
	require.FileExists(t, filepath.Join(f.dir, "k", "precious"))
}

func TestBranchCheckedOutByUserIsNotMoved(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	f.sh("git checkout -q " + f.task("k", "echo 1 >a").Branch)
	_, err := f.Open(t.Context(), "k", f.ws("k"))
	requireCode(t, err, api.CodeWorkspaceError, "already")
}

func TestRelease(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo cache >.git/info/exclude; mkdir ../real; ln -s real '../work trees'")
	require.Equal(t, f.root.Commit, f.release("never"))
	require.Equal(t, f.root.Commit, f.sh("git rev-parse baton/x.never"))

	done := f.task("k.1-a", "echo 1 >a; mkdir -p cache/d; touch cache/d/f; chmod -R a-w cache")
	require.Equal(t, "a:1 b:b", f.files(done.Commit))
	require.Equal(t, done.Commit, f.release("k.1-a"))

	sh(t, f.open("k.1-a").Dir(), "echo 2 >a")
	commit, err := f.Release(t.Context(), "k.1-a", f.ws("k.1-a"), "End", nil)
	require.NoError(t, err)
	require.Equal(t, done.Commit, commit)
	require.Empty(t, f.sh("ls ../real"))
	require.Empty(t, taskDirs(f.root.Repo))
}

func TestEditsSurviveFailedCommit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `echo 'new filter=x' >.git/info/attributes
		git config filter.x.required true; git config filter.x.clean 'echo disk on fire >&2; false'`)
	tree := f.open("k")
	sh(t, tree.Dir(), "echo 1 >a; echo 2 >new")
	_, err := tree.Save(t.Context(), "Turn")
	requireCode(t, err, api.CodeWorkspaceError, "disk on fire")
	_, err = f.Release(t.Context(), "k", f.ws("k"), "End", keepNothing)
	requireCode(t, err, api.CodeWorkspaceError, "kept at "+tree.Dir())
	f.sh("git config filter.x.clean cat")
	require.Equal(t, "a:1 b:b new:2", f.files(f.release("k")))
}

// BenchmarkHandOver times the git work between a child's end and its parent's next turn.
func BenchmarkHandOver(b *testing.B) {
	f := newFixture(b, "")
	parent := f.open("parent").ws
	for i := 0; b.Loop(); i++ {
		b.StopTimer()
		key := fmt.Sprint(i)
		child := f.open(key)
		require.NoError(b, writeLine(filepath.Join(child.Dir(), "a"), key))
		b.StartTimer()

		f.root.Commit = f.save(child)
		source := api.Source{Commit: f.release(key)}
		tree, err := f.Open(b.Context(), "parent", parent)
		require.NoError(b, err)
		require.Empty(b, f.merge(tree, source))
		parent.Commit = f.save(tree)
	}
}
