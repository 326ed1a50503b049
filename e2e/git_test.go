package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// checkout describes everything of the user's that Baton must leave alone.
func (w *world) checkout() []string {
	w.t.Helper()
	return []string{
		w.git("status", "--porcelain=v2", "--branch"), w.git("diff"), w.git("diff", "--cached"),
		w.git("stash", "list"), w.git("config", "--local", "--list"),
	}
}

// twoWriters is a team whose members each write a file of their own.
func (w *world) twoWriters() {
	w.role("lead", `create a writer; create b writer`, "team: [writer]")
	w.role("writer", `title=$(cat); echo "by $title" >"$title.txt"`)
}

func TestOneBranchHasEveryEdit(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `
		echo plan >plan.txt
		a=$(create a writer); b=$(create b writer)
		create joiner joiner "\"depends_on\": [$a, $b]"`, "team: [writer, joiner]")
	w.role("writer", `title=$(cat); mark $title; await a; await b; echo "$title follows the $(cat plan.txt)" >$title.txt; ls | keep "files-$title"`)
	w.role("joiner", `cat a.txt b.txt >both.txt; rm plan.txt`)
	w.write("staged.txt", "staged\n")
	w.git("add", "staged.txt")
	w.write("README.md", "edited by the user\n")
	before := w.checkout()

	task := w.run("go").done()

	assert.Equal(t, "baton/"+task.ID, task.Branch)
	assert.Equal(t, []string{"README.md", "a.txt", "b.txt", "both.txt"}, w.branchFiles(task.Branch))
	assert.Equal(t, "a follows the plan\nb follows the plan", w.branchFile(task.Branch, "both.txt"))
	assert.Equal(t, "# Project", w.branchFile(task.Branch, "README.md"))
	assert.NotContains(t, w.lines("files-a"), "b.txt", "siblings have separate worktrees")
	assert.Contains(t, strings.Join(task.Warnings, "\n"), "uncommitted")
	assert.Equal(t, before, w.checkout())
	assert.NotContains(t, w.git("worktree", "list"), "\n", "no worktree outlives its task")
}

// conflicting is a team whose members write the same file, with a lead that runs
// the script in each later turn.
func (w *world) conflicting(later string, keys ...string) {
	w.role("lead", `
		if [ $BATON_TURN = 1 ]; then create red writer; create blue writer; exit; fi
		mark later; keep message; `+later, append(keys, "team: [writer]")...)
	w.role("writer", `title=$(cat); echo $title >colour.txt; echo $title >$title.txt; echo "painted it $title"`)
}

func TestParentResolvesAConflict(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"compile", "resume"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			w := sharedWorld(t)
			w.conflicting(`keep conflict <colour.txt; echo purple >colour.txt`, "after_fan_out: "+mode)

			task := w.run("go").done()

			assert.Len(t, w.lines("later"), 1)
			assert.Contains(t, w.marked("message"), "colour.txt")
			assert.Subset(t, w.lines("conflict"), []string{"red", "=======", "blue"})
			assert.Equal(t, "purple", w.branchFile(task.Branch, "colour.txt"))
			assert.Equal(t, []string{"README.md", "blue.txt", "colour.txt", "red.txt"}, w.branchFiles(task.Branch))
			for _, child := range task.Children {
				w.git("merge-base", "--is-ancestor", child.Branch, task.Branch)
			}
		})
	}
}

func TestUnresolvedConflictFailsAndKeepsTheBranches(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.conflicting(`echo "looks fine to me"`)

	task := w.run("go").ended(api.StatusFailed, api.CodeMergeConflict)

	assert.Len(t, w.lines("later"), 3)
	assert.Contains(t, task.Text, "colour.txt")
	require.Len(t, task.Children, 2)
	for _, child := range task.Children {
		assert.Equal(t, child.Title, w.branchFile(child.Branch, "colour.txt"))
		assert.Contains(t, task.Text, "painted it "+child.Title)
	}
}

func TestDependantResolvesAConflictBetweenItsDependencies(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `
		mark turns
		[ $BATON_TURN = 1 ] || exit 0
		a=$(create red writer); b=$(create blue writer)
		create mix mixer "\"depends_on\": [$a, $b]"`, "team: [writer, mixer]")
	w.role("writer", `cat >colour.txt`)
	w.role("mixer", `keep message; echo purple >colour.txt`)

	task := w.run("go").done()

	assert.Contains(t, w.marked("message"), "colour.txt")
	assert.Equal(t, "purple", w.branchFile(task.Branch, "colour.txt"))
	assert.Len(t, w.lines("turns"), 1, "the parent is not asked to resolve it again")
}

func TestBase(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.git("tag", "v1")
	w.write("later.txt", "later\n")
	w.commit("Later")
	w.twoWriters()

	task := w.run("--base", "v1", "go").done()
	assert.Equal(t, []string{"README.md", "a.txt", "b.txt"}, w.branchFiles(task.Branch))

	assert.Contains(t, w.run("--base", "v2", "go").refused(2, api.CodeBadArgument), "v2")
}

func TestReadOnlyRoleChangesNothing(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", `
		echo scribble >>README.md; echo scribble >note.txt
		if [ $BATON_TURN = 1 ]; then must assign_writer '{"task": "go"}'; else cat work.txt; fi`, "team: [writer]", "read_only: true")
	w.role("writer", `echo work >work.txt`)

	task := w.run("go").done()

	assert.True(t, task.Grant.ReadOnly)
	assert.Equal(t, "work\n", task.Text)
	assert.Equal(t, "A\twork.txt", w.git("diff", "--name-status", "main", task.Branch))
	assert.Contains(t, strings.Join(task.Warnings, "\n"), "read_only")
}

func TestOutsideGit(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).outsideGit()
	w.twoWriters()

	task := w.run("go").done()

	assert.Empty(t, task.Branch)
	assert.Equal(t, "by a\nby b\n", w.read("a.txt")+w.read("b.txt"))
	assert.NoDirExists(t, w.path(".git"))
	w.run("--base", "main", "go").refused(2, api.CodeBadArgument)
}

func TestRunSaysOnceThatItIsOutsideGit(t *testing.T) {
	t.Parallel()
	const warning = "is not in a git repository, so its agents all work directly in that one directory"
	inside := sharedWorld(t)
	outside := inside.outsideGit()
	for w, want := range map[*world]int{inside: 0, outside: 1} {
		w.twoWriters()
		w.write(".baton/tasks.yaml", "tasks: [{role: writer, prompt: c}, {role: writer, prompt: d}]\n")
		for _, args := range [][]string{
			{"run", "--json", "go"},
			{"run", "--detach", "--role", "writer", "e"},
			{"run", "--json", "--file", ".baton/tasks.yaml"},
			{"run", "--detach", "--file", ".baton/tasks.yaml"},
		} {
			r := w.baton(args...).ok()
			assert.Equal(t, want, strings.Count(r.stderr, w.project+" "+warning), "%s", r)
			assert.NotContains(t, r.stdout, warning)
			if args[1] == "--detach" {
				for id := range strings.FieldsSeq(r.stdout) {
					w.wait(id).done()
				}
			}
		}
	}
}

func TestFromALinkedWorktree(t *testing.T) {
	t.Parallel()
	main := sharedWorld(t)
	w := main.at(filepath.Join(main.dir, "a linked wörktree"))
	main.git("worktree", "add", "--quiet", "-b", "feature", w.project)
	w.write("feature.txt", "feature\n")
	w.commit("Feature")
	w.twoWriters()
	before := append(main.checkout(), w.checkout()...)

	task := w.run("--trust", "go").done()

	assert.Equal(t, []string{"README.md", "a.txt", "b.txt", "feature.txt"}, main.branchFiles(task.Branch))
	assert.Equal(t, before, append(main.checkout(), w.checkout()...))
}

func TestSubmodule(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	library := w.at(filepath.Join(w.dir, "library"))
	library.initRepository()
	w.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library.project, "lib")
	w.commit("Add the library")
	w.role("lead", `create a writer; create b writer`, "team: [writer]")
	w.role("writer", `title=$(cat); cp lib/README.md lib/$title.txt`)
	before := w.checkout()

	task := w.run("go").done()

	assert.Equal(t, before, w.checkout())
	w.git("merge", "--quiet", task.Branch)
	w.git("submodule", "update", "--no-fetch")
	assert.Equal(t, "# Project\n# Project\n", w.read("lib/a.txt")+w.read("lib/b.txt"))
}

func TestFaultCommitFailsWhileTheTreeIsDirty(t *testing.T) {
	t.Parallel()
	t.Run("hooks, signing and no identity", func(t *testing.T) {
		t.Parallel()
		w := sharedWorld(t)
		for _, hook := range []string{"pre-commit", "prepare-commit-msg", "commit-msg", "pre-merge-commit", "post-checkout", "reference-transaction"} {
			w.write(".git/hooks/"+hook, "#!/bin/sh\nexit 1\n")
			require.NoError(t, os.Chmod(w.path(".git/hooks/"+hook), 0o700))
		}
		w.git("config", "user.useConfigOnly", "true")
		w.git("config", "commit.gpgSign", "true")
		w.role("lead", `create a writer; create b writer`, "team: [writer]")
		w.role("writer", `title=$(cat); echo $title >$title.txt; git add .; if git commit -m mine; then exit 1; fi`)

		task := w.run("go").done()

		assert.Equal(t, []string{"README.md", "a.txt", "b.txt"}, w.branchFiles(task.Branch))
	})
	t.Run("a filter that fails", func(t *testing.T) {
		t.Parallel()
		w := sharedWorld(t)
		w.write(".gitattributes", "*.txt filter=broken\n")
		w.commit("Filter text")
		w.git("config", "filter.broken.clean", "false")
		w.git("config", "filter.broken.required", "true")
		w.role("lead", `echo precious >work.txt; mark dir "$PWD"; echo "I wrote it"`)

		task := w.run("go").ended(api.StatusFailed, api.CodeWorkspaceError)

		dir := w.awaitMark("dir")
		assert.Equal(t, "precious\n", w.read(filepath.Join(dir, "work.txt")))
		assert.Contains(t, task.Text, dir)
		assert.Contains(t, task.Text, "I wrote it")
	})
}
