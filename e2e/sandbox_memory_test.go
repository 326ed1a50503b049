//go:build sandbox

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/api"
)

func TestSandboxCountsItsFilesInMemory(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.confine("worker: {max_agent_memory: 100MB}")
	w.role("hoarder", `echo kept >kept.txt; head -c 60000000 /dev/zero | tee /tmp/a >/dev/shm/b; hang`)

	task := w.run("--role", "hoarder", "go").ended(api.StatusUnfinished, api.CodeMemoryLimit)

	assert.Equal(t, "kept", w.branchFile(task.Branch, "kept.txt"))
}
