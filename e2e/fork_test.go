package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// fileMaker makes the file that its message names, and lists what it then has.
const fileMaker = `name=$(cat); echo "$name" >"$name"
if [ "$name" = slow ]; then mark slow $$; hang; fi
echo *`

func (w *world) fork(args ...string) result {
	w.t.Helper()
	return w.baton(append([]string{"fork", "--json"}, args...)...)
}

func TestForkOfARunningTaskHasItsUnsavedFiles(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("maker", fileMaker)
	id := w.detach("--role", "maker", "slow")
	pid := w.awaitPIDs("slow", 1)[0]

	beside := w.fork(id, "beside").done()
	assert.Equal(t, "README.md beside slow\n", beside.Text)
	assert.True(t, alive(pid), "the original goes on")

	w.fork(id, "instead", "--cancel", "--budget", "0").refused(2, api.CodeBadArgument)
	assert.Contains(t, w.fork(id, "instead", "--cancel", "--id", id).refused(2, api.CodeBadArgument), "not a fork")
	assert.True(t, alive(pid), "a refused fork cancels nothing")

	instead := w.fork(id, "instead", "--cancel").done()
	original := w.show(id)
	assert.Equal(t, isCancelled, endingOf(original))
	assert.Equal(t, []string{"README.md", "instead", "slow"}, w.branchFiles(instead.Branch))
	assert.Equal(t, []string{"README.md", "slow"}, w.branchFiles(original.Branch))
}

func TestForkOfAnEndedTaskKeepsItsRoleAndProject(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("maker", fileMaker)
	w.role("boss", `create first maker >/dev/null`, "team: [maker]")
	root := w.run("--role", "boss", "--budget", "3", "Go.").done()
	child := root.Children[0]
	require.NoError(t, os.Remove(w.path(".baton/roles/maker.yaml")))
	elsewhere, key := w.outsideGit(), w.uniqueID()

	fork := elsewhere.fork(child.ID, "second", "--id", key, "--budget", "1.5", "--model", "nano").done()
	assert.Equal(t, key, fork.ID)
	assert.Equal(t, "maker", fork.Role)
	assert.Equal(t, w.project, fork.Project)
	assert.Zero(t, fork.Depth)
	assert.InDelta(t, 1.5, fork.Grant.Budget, 0)
	assert.Equal(t, "haiku", fork.Grant.Model)
	assert.Equal(t, []string{"README.md", "first", "second"}, w.branchFiles(fork.Branch))
	assert.Equal(t, fork.Text, elsewhere.fork(child.ID, "third", "--id", key).done().Text, "the same key attaches")

	again := w.wait(w.fork(key, "third", "--detach").ok().task().ID).done()
	assert.Equal(t, "README.md first second third\n", again.Text)
	w.fork("nobody", "x").refused(1, api.CodeUnknownTask)
	w.fork(key, " ").refused(2, api.CodeBadArgument)
	w.baton("trust", "--revoke").ok()
	w.fork(key, "x").refused(1, api.CodeUntrustedProject)
	w.followUp(key, "x").refused(1, api.CodeUntrustedProject)
}
