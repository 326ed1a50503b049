//go:build sandbox

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestSandboxLetsAgentsUseGit(t *testing.T) {
	t.Parallel()
	const origin = `git init -q -b main ../origin; cd ../origin; git config uploadpack.allowFilter true
		mkdir in out; echo 0 | tee a b in/f out/f; git add .; git commit -qm first; echo 1 >a; git commit -qam second; cd ../project; rm -rf .git README.md
		`
	const everyday = `quiet() { "$@" >"$TMPDIR/said" 2>&1; if grep . "$TMPDIR/said" >&2; then exit 1; fi; }
		quiet git status --porcelain; task=$(git branch --show-current)
		echo 2 >a; git restore a; echo 2 >a; git stash -q; git stash pop -q; git commit -qam one
		git checkout -qb side; git mv b c; git commit -qm two; git checkout -q $task; git merge -q side
		quiet git rebase -q main; git branch -f main; git log --oneline >/dev/null; git blame c >/dev/null; git gc -q
		`
	w := newWorld(t)
	w.confine("")
	w.shell(`git config --global user.name Ada; git config --global user.email ada@example.com; git config --global protocol.file.allow always`)
	for name, c := range map[string]struct{ clone, agent, user, want string }{
		"shallow":    {clone: `git clone -q --depth 1 "file://$PWD/../origin" .`},
		"alternates": {clone: `git clone -q --shared ../origin .`},
		"linked":     {clone: `git -C ../origin checkout -q --detach; git -C ../origin worktree add -q ../project main`},
		"sparse and partial": {
			clone: `git clone -q --sparse --filter=blob:none "file://$PWD/../origin" .; git sparse-checkout set in; git log -p -- a b >/dev/null`,
			agent: `test ! -e out`, user: `git show $B:out/f`, want: "0",
		},
		"submodule": {
			clone: `git clone -q ../origin .; git submodule -q add ../origin lib; git commit -qm lib`,
			agent: `git submodule -q update --init; cd lib; echo 3 >a; git commit -qam inner; cd ..; quiet git -C lib status --porcelain`,
			user:  `git -C lib log -1 --format=%s $(git rev-parse $B:lib)`, want: "inner",
		},
		"Git LFS": {
			clone: `git clone -q ../origin .; git lfs install --local; git lfs track '*.bin'; echo old >old.bin; git add .; git commit -qm large`,
			agent: `rm old.bin; git restore old.bin; grep -q old old.bin; echo committed >new.bin; git add .; git commit -qm more; echo saved >last.bin`,
			user:  `git checkout -q $B; git show HEAD:new.bin HEAD:last.bin | grep -c sha256; cat new.bin last.bin`, want: "2\ncommitted\nsaved",
		},
		"git-crypt": {
			clone: `git clone -q ../origin .; git-crypt init; echo '*.enc filter=git-crypt diff=git-crypt' >.gitattributes; echo long enough for a diff >old.enc; git add .; git commit -qm locked`,
			agent: `echo committed >>old.enc; git diff | grep -q +committed; git commit -qam more; echo saved >new.enc`,
			user:  `git checkout -q $B; for f in old new; do git cat-file blob HEAD:$f.enc | grep -ac GITCRYPT; done; cat old.enc new.enc`, want: "1\n1\nlong enough for a diff\ncommitted\nsaved",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := w.with(t).at(filepath.Join(w.dir, strings.ReplaceAll(name, " ", "-"), "project"))
			w.write("README.md", "")
			w.shell(origin + c.clone + `; git config commit.gpgSign true; echo /.baton/ >>"$(git rev-parse --git-path info/exclude)"`)
			w.role("lead", everyday+c.agent, `verify: [sh, -c, "git diff --quiet HEAD && git log --format=%s main.. | grep -q one"]`)
			w.trust()
			main := w.git("rev-parse", "main")

			task := w.run("go").task()

			require.Equal(t, isDone, endingOf(task), w.baton("logs", task.ID).stdout)
			assert.Empty(t, task.Warnings)
			assert.Regexp(t, "two\none$", w.git("log", "--author=Ada", "--format=%s", "main.."+task.Branch))
			assert.Equal(t, main, w.git("rev-parse", "main"))
			assert.Empty(t, w.git("branch", "--list", "side"))
			assert.Equal(t, c.want, w.shell("B="+task.Branch+"; "+c.user))
		})
	}
}

func TestSandboxAgentSeesWorkThatArrivesInMidTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.confine("")
	w.role("lead", `echo plan >plan.txt; git add .; git commit -qm plan
		must subagent_start '{"name": "writer", "prompt": "go", "async": true}'; await ended; must subagent_wait '{"wait_all": true}'
		git log --format=%s | keep log; git status --porcelain | keep status; echo end >end.txt; git add .; git commit -qm end`, "can_spawn: true")
	w.role("writer", `cp plan.txt copy.txt; git add .; git commit -qm copy`)

	id := w.detach("--role", "lead", "go")
	w.awaitTask(id, "its helper to end", func(task api.Task) bool { return len(task.Children) == 1 && task.Children[0].Status == api.StatusDone })
	w.mark("ended")
	task := w.wait(id).done()

	assert.Equal(t, []string{"copy", "plan"}, w.lines("log")[:2])
	assert.Empty(t, w.marked("status"))
	assert.Equal(t, "end\ncopy\nplan", w.git("log", "--format=%s", "main.."+task.Branch))
}
