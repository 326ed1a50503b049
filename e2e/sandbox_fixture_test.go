//go:build sandbox || bench

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/stretchr/testify/require"
)

// confine has the world's engine, which has yet to start, require the sandbox.
// Agents can still leave marks. Each of settings is a further line for the machine.
func (w *world) confine(settings string) {
	w.t.Helper()
	bwrap, err := exec.LookPath("bwrap")
	require.NoError(w.t, err)
	dir := filepath.Join(w.dir, "bwrap")
	require.NoError(w.t, os.Mkdir(dir, 0o700))
	require.NoError(w.t, os.Symlink(bwrap, filepath.Join(dir, "bwrap")))
	w.addPath(dir)
	w.setenv("BATON_SANDBOX=required")
	w.machineSettings("sandbox_writable: [" + w.marks + "]\n" + settings)
}
