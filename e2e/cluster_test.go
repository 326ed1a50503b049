//go:build cluster

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// TestCluster runs its parts in turn, since each may stop what they share.
func TestCluster(t *testing.T) {
	c := startCluster(t)
	t.Run("a killed worker's turn goes on elsewhere", func(t *testing.T) { killedWorker(c.crew(t, 3)) })
}

func killedWorker(f *crew) {
	f.leaveGit()
	f.role("lead", `mark attempts "$WORKER"; await go; printf %s "$WORKER"`)

	id := f.detach("Go.")
	first := f.awaitMark("attempts")
	f.worker(first).kill()
	second := f.awaitLines("attempts", 2)[1]
	f.mark("go")

	assert.NotEqual(f.t, first, second)
	assert.Equal(f.t, second, f.wait(id).done().Text)
}
