package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// moveTo renames the project's folder, and returns the world as seen from there.
func (w *world) moveTo(name string) *world {
	w.t.Helper()
	dir := filepath.Join(w.dir, name)
	require.NoError(w.t, os.Rename(w.project, dir))
	w.t.Cleanup(func() { w.at(w.project) }) // where the world's last commands run
	return w.at(dir)
}

func TestAProjectThatIsMovedGoesOn(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.write(".git/info/exclude", "/.baton/\n.env\n")
	w.write(".env", "secret\n")
	w.settings("{verify: test -f .env, workspace: {copy: [.env]}}")
	w.role("writer", `echo "$BATON_TURN" >>"${BATON_TASK_ID#*_}"`, "forkable: true")
	w.role("step", `echo x >step; test -e "$MARKS/mended"`)
	w.role("asker", `[ "$BATON_TURN" != 1 ] || { must ask_user '{"question": "Well?"}'; exit; }; echo x >answered`)
	id := w.writeFiles("one")[0]
	plan := w.run(w.planFile("", "a")...).ended(api.StatusFailed, api.CodeChildFailed).ID
	asker := w.detach("--role", "asker", "go")
	w.awaitTask(asker, "its question", func(task api.Task) bool { return len(task.Needs) > 0 })
	w.issue("add", "Keep me").ok()

	clone := w.at(filepath.Join(w.dir, "clone"))
	w.git("clone", "--quiet", ".", clone.project)
	clone.git("branch", w.show(id).Branch, "origin/"+w.show(id).Branch)
	moved := w.moveTo("renamed")
	for _, args := range [][]string{{"merge", id}, {"diff", id}, {"continue", id, "more"}, {"fork", id, "more"}, {"retry", plan}} {
		assert.Contains(t, clone.baton(append(args, "--json")...).refused(2, api.CodeProjectNotFound), "renamed or moved")
	}
	assert.Equal(t, isDone, endingOf(clone.show(id)))

	assert.Equal(t, moved.project, moved.baton("continue", "--json", id, "more").done().Project)
	// From now on the old path is free for another project, and any place will do.
	newcomer := w.at(w.project)
	newcomer.initRepository()
	newcomer.role("writer", writesItsName)
	newcomer.run("--role", "writer", "go").refused(1, api.CodeUntrustedProject)
	newcomer.trust()
	assert.Equal(t, newcomer.project, newcomer.show(newcomer.writeFiles("new")[0]).Project)
	assert.Len(t, newcomer.tasks(), 1)
	assert.Empty(t, newcomer.issues())

	moved.mark("mended")
	assert.Equal(t, "x", moved.branchFile(clone.baton("retry", "--json", plan).done().Branch, "step"))
	assert.Equal(t, "1\n2", moved.branchFile(moved.baton("fork", "--json", id, "more").done().Branch, "one"))
	assert.Equal(t, []string{"one"}, moved.changed(id))
	assert.True(t, moved.merge(id).landing().Verified)
	assert.Equal(t, "1\n2\n", moved.read("one"))
	assert.Equal(t, id, moved.run("--id", id, "--role", "writer", "go").done().ID)
	assert.Len(t, moved.tasks(), 4)
	assert.Len(t, moved.issues(), 1)

	again := moved.moveTo("again")
	again.baton("answer", asker, "yes").ok()
	assert.Equal(t, "x", again.branchFile(again.wait(asker).done().Branch, "answered"))

	// A copy is a project of its own.
	twin := w.at(filepath.Join(w.dir, "twin"))
	require.NoError(t, os.CopyFS(twin.project, os.DirFS(again.project)))
	assert.Empty(t, twin.tasks())
	twin.run("--role", "writer", "go").refused(1, api.CodeUntrustedProject)
	assert.Len(t, again.tasks(), 4)
}

func TestAProjectWithNoMarkIsFoundByItsTasksOrByAPersonsWord(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.role("writer", `echo "$BATON_TURN" >>log`)
	id := w.writeFiles("one")[0]
	w.issue("add", "Keep me").ok()
	// As an earlier build left it.
	require.NoError(t, os.RemoveAll(w.path(".git/baton.id")))
	require.NoError(t, os.RemoveAll(filepath.Join(w.home, "blobs", "places")))
	plain := w.outsideGit()
	plain.role("writer", `echo "$BATON_TURN" >>log`)
	outside := plain.writeFiles("two")[0]
	plain.issue("add", "Keep me too").ok()

	moved := w.moveTo("renamed")
	moved.merge(id).ok()
	moved.baton("continue", "--json", id, "more").refused(1, api.CodeUntrustedProject)
	moved.baton("gc", "--older-than", "0s").ok()
	moved.trust()
	assert.Equal(t, "1\n2", moved.branchFile(moved.baton("continue", "--json", id, "more").done().Branch, "log"))
	assert.Len(t, moved.issues(), 1)

	elsewhere := plain.moveTo("elsewhere")
	elsewhere.trust()
	assert.Contains(t, elsewhere.baton("continue", "--json", outside, "more").refused(2, api.CodeProjectNotFound), "baton moved")
	assert.Contains(t, elsewhere.issue("list").ok().stderr, "baton moved \""+plain.project)
	elsewhere.baton("moved", "--json", moved.project).refused(1, api.CodeNotAllowed)
	elsewhere.baton("moved", "--json", plain.project+"-misspelt").refused(2, api.CodeProjectNotFound)
	assert.Contains(t, moved.baton("moved", "--json", plain.project).refused(1, api.CodeNotAllowed), "of its own")
	elsewhere.baton("moved", plain.project).ok()
	elsewhere.baton("continue", "--json", outside, "more").done()
	assert.Equal(t, "1\n2\n", elsewhere.read("log"))
	assert.Equal(t, "Keep me too", elsewhere.issues()[0].Title)
}
