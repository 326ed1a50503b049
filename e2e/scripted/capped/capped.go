// Package capped runs a test in a process that the kernel stops when it takes too much
// memory or processor time. The time of other processes does not count, so a busy
// machine fails no test.
package capped

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The caps, which are several times what any test needs, and a small part of any fault.
const (
	MemoryMiB = 640
	Seconds   = 30
)

const inside = "BATON_TEST_CAPPED"

// Run runs the test again in a capped process, and calls body only there.
func Run(t *testing.T, body func()) {
	t.Helper()
	if os.Getenv(inside) != "" {
		body()
		return
	}
	self, err := os.Executable()
	require.NoError(t, err)
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	script := fmt.Sprintf(`ulimit -d %d && ulimit -t %d && exec "$@"`, MemoryMiB<<10, Seconds)
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script, "sh", self, "-test.v", "-test.timeout=5m", "-test.run="+only)
	cmd.Env = append(os.Environ(), inside+"=1", "GOMAXPROCS=2") // Each thread's stack counts.
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%.3000s", out)
	require.Contains(t, string(out), "--- PASS: "+t.Name())
	t.Log("processor time:", cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
}
