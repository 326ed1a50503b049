//go:build !linux

package workspace

import "testing"

// awaitOrphan ends a dead worker's git, which this system leaves running.
func awaitOrphan(t *testing.T, pid string) {
	t.Helper()
	sh(t, "", "kill -9 "+pid+"; while kill -0 "+pid+"; do sleep 0.05; done")
}
