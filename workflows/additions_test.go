package workflows_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/workflows"
)

// revisionZero is what the first build that could overlap with another had. It never grows.
var revisionZero = strings.Fields(`
	pace-commands refuse-oversized refuse-unwieldy renew-crowded renew-unheard renew-worn take-back wake-over-runs wait-in-store
	answer ask_user change collect configure delegate dismiss hand_over heard landing nudge pause probe propose pull queue
	reserve return spawn take todo top-up
	claimant-tells close-together lock-fails-unheard relock
`)

// A name that is not listed would be used while an older worker still polls, which could then not replay the workflow.
func TestEveryAdditionIsListed(t *testing.T) {
	t.Parallel()
	var names []string
	for files, pattern := range map[string]string{"*.go": `\bhas\(\w+, "(.+?)"\)`, "../api/*.go": `\wUpdate += "(.+?)"`} {
		for _, file := range lo.Must(filepath.Glob(files)) {
			source, err := os.ReadFile(file)
			require.NoError(t, err)
			for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(source, -1) {
				names = append(names, string(match[1]))
			}
		}
	}
	unlisted, unused := lo.Difference(lo.Uniq(names), slices.Concat(revisionZero, workflows.Additions()))
	assert.Empty(t, unlisted, "add these to the end of workflows.Additions")
	assert.Empty(t, unused, "a running workflow may still need these")
}
