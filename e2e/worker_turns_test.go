package e2e

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// The tenant's store is a directory, which on a cluster stands for its file URL.
func TestWorkerDrainsItsTurnToAnother(t *testing.T) {
	t.Parallel()
	c := newTenant(t, tls.RequireAndVerifyClientCert)
	c.role("lead", `echo "$WHO"; echo "$WHO" >>diary; mark started "$WHO"; await finish`)

	old := c.machine("m0").startMonitored().ready()
	id := c.detach("go")
	for i := 1; i <= 3; i++ {
		c.awaitLines("started", i)
		next := c.machine(fmt.Sprint("m", i)).startMonitored().ready()
		old.drain()
		old = next
	}
	c.awaitLines("started", 4)
	c.mark("finish")

	assert.Equal(t, "m0\nm1\nm2\nm3", c.branchFile(c.wait(id).done().Branch, "diary"))
	assert.Regexp(t, `(?s)m0.*m1.*m2.*m3`, c.baton("logs", id).ok().stdout)
	assert.Equal(t, []api.Stop{api.StopHandedBack, api.StopHandedBack, api.StopHandedBack, api.StopFinished}, c.stops(id))

	c.setenv("BATON_STORE=")
	assert.Contains(t, c.baton("run", "--detach", "go").stderr, "`store` is not set")
}

func TestWorkerIsGivenOnlyTurnsWhoseBackendItHas(t *testing.T) {
	t.Parallel()
	c := newTenant(t, tls.RequireAndVerifyClientCert)
	c.world = c.outsideGit()
	c.write(".baton/roles/thinker.yaml", "backend: claude\n")
	c.write(".baton/roles/special.yaml", "backend: mine\n")
	c.role("boss", "create A thinker", "team: [thinker]")
	const agent = `mark turns "$WHO"; await finish`
	bare, equipped := c.machine("bare"), c.machine("equipped", "BATON_WORKER_MAX_AGENTS=1")
	bare.startMonitored().ready()

	tree, special := c.detach("--role", "boss", "go"), c.detach("--role", "special", "go")
	root := c.awaitTask(tree, "the root to say what is lacking", func(t api.Task) bool { return t.WaitingOn == "a worker that has the backend claude" })
	assert.Contains(t, strings.Join(root.Warnings, "\n"), "no worker had the backend claude")
	c.awaitPending(special, "a worker that has the backend mine")

	equipped.machineSettings("backends: {mine: {kind: claude, command: [my-agent]}}")
	equipped.startMonitored().ready()
	c.installCLI(filepath.Join(equipped.home, "path"), "claude", agent)
	c.awaitMark("turns")
	c.installCLI(filepath.Join(equipped.home, "path"), "my-agent", agent)
	c.awaitPending(special, "a free agent slot")
	assert.Len(t, c.lines("turns"), 1, "one slot serves both backends")

	c.mark("finish")
	c.wait(tree).ended(api.StatusFailed, api.CodeChildFailed)
	c.wait(special).ended(api.StatusFailed, api.CodeAgentFailed)
	assert.Equal(t, []string{"equipped", "equipped"}, c.lines("turns"))

	require.NoError(t, os.Remove(filepath.Join(equipped.home, "path", "claude")))
	late := c.detach("--role", "thinker", "go")
	c.awaitPending(late, "")
	c.installCLI(filepath.Join(bare.home, "path"), "claude", agent)
	c.wait(late).ended(api.StatusFailed, api.CodeAgentFailed)
	assert.Equal(t, "bare", c.lines("turns")[2])
}

func TestOneSlotGoesByPriorityOverEveryBackend(t *testing.T) {
	t.Parallel()
	w := newWorld(t).outsideGit()
	w.machineSettings("worker: {max_agents: 1}")
	w.addPath(w.dir)
	w.write(".baton/roles/high.yaml", "backend: claude\npriority: high\n")
	w.write(".baton/roles/low.yaml", "backend: codex\npriority: low\n")
	w.role("normal", "mark order normal")
	w.role("blocker", "mark blocking; await release")

	w.run("--role", "high", "go").ended(api.StatusFailed, api.CodeAgentMissing)
	w.installCLI(w.dir, "claude", "mark order high")
	w.installCLI(w.dir, "codex", "mark order low")
	w.detach("--role", "blocker", "go")
	w.awaitMark("blocking")
	for _, role := range []string{"low", "normal", "high", "normal", "high"} {
		w.awaitPending(w.detach("--role", role, "go"), "slot")
	}
	assert.Empty(t, w.lines("order"))
	w.mark("release")

	assert.Equal(t, []string{"high", "high", "normal", "normal", "low"}, w.awaitLines("order", 5))
}

func TestTheEngineRefusesAHelperWhoseBackendDoesNotExist(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t).outsideGit()
	w.write(".baton/roles/odd.yaml", "backend: nonesuch\n")
	w.role("lead", `
		tool subagent_start '{"name": "odd", "prompt": "go"}' || true
		tool queue_task '{"backend": "nonesuch", "prompt": "go"}' || true`, "can_spawn: true", "spawn_policy: {backends: [nonesuch]}")

	task := w.run("go").done()

	assert.Equal(t, 2, strings.Count(task.Text, "there is no backend"), task.Text)
	assert.Empty(t, task.Children)
}
