package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/api"
)

func TestMemoryIsBounded(t *testing.T) {
	t.Parallel()
	const hog = `held=$(yes | head -c 120000000); sleep 600; :`
	w := newWorld(t)
	w.machineSettings("worker: {max_agent_memory: 100MB}")
	w.role("hog", `echo kept >kept.txt; echo so far; `+hog)
	w.role("checked", `echo made >made.txt`, "verify: '"+hog+"'")

	task := w.run("--role", "hog", "go").ended(api.StatusUnfinished, api.CodeMemoryLimit)
	assert.Equal(t, "kept", w.branchFile(task.Branch, "kept.txt"))
	assert.Contains(t, task.Text, "so far")
	assert.Contains(t, task.Text, "raise worker.max_agent_memory")

	assert.Contains(t, w.run("--role", "checked", "go").ended(api.StatusFailed, api.CodeVerifyFailed).Text, "limit of 100 MiB")
}
