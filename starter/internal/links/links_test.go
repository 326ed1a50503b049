// Package links tests what a program that uses the Go client links.
package links

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	// So that go test does not answer from its cache when the client has changed.
	_ "github.com/baton/baton/starter"
)

func TestTheClientLinksNoWorkflowActivityOrWorker(t *testing.T) {
	t.Parallel()
	const module = "github.com/baton/baton/"
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+"starter").Output()
	require.NoError(t, err)
	linked := strings.Fields(string(out))
	require.Contains(t, linked, module+"api")
	assert.NotContains(t, linked, "go.temporal.io/sdk/worker")
	for _, name := range lo.Without(linked, module+"worker/config", module+"worker/machine") {
		assert.NotRegexp(t, "^"+regexp.QuoteMeta(module)+"(workflows|activities|worker)(/|$)", name)
	}
}
