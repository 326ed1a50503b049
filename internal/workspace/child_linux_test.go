package workspace

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// awaitOrphan checks that a dead worker's git dies unaided.
func awaitOrphan(t *testing.T, pid string) {
	t.Helper()
	require.Eventually(t, func() bool {
		stat := readLine("/proc/" + pid + "/stat")
		return stat == "" || strings.Contains(stat, ") Z ")
	}, time.Minute, 10*time.Millisecond)
}
