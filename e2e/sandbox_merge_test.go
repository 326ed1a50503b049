//go:build sandbox

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSandboxConfinesTheCheckOfAMerge(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.confine("")
	w.role("writer", writesItsName)
	id := w.writeFiles("one")[0]
	w.settings(fmt.Sprintf(`verify: "test -f one && ! test -s '%s' && touch '%s'"`, w.keyFile(), w.path("stray")))
	assert.True(t, w.merge(id).landing().Verified)
	assert.Empty(t, w.git("status", "--porcelain"))
}
