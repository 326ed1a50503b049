package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestAMachineWithNoWorkingSandbox(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	bwrap := filepath.Join(w.dir, "broken", "bwrap")
	w.write(bwrap, "#!/bin/sh\necho no namespaces >&2; exit 1\n")
	require.NoError(t, os.Chmod(bwrap, 0o700))
	w.addPath(filepath.Dir(bwrap))
	w.role("lead", `mark ran; create A worker`, "team: [worker]")
	w.role("worker", `mark ran "${TOKEN-}${SAME-}${OTHER-}"`)

	w.setenv("BATON_SANDBOX=required")
	assert.Contains(t, w.run("--role", "lead", "go").exits(1).stdout, api.CodeNoSandbox)
	assert.Empty(t, w.lines("ran"))
	assert.Regexp(t, `(?m)^failed +sandbox .*no namespaces`, w.baton("doctor").exits(1).stdout)
	w.baton("down").ok()

	w.machineSettings("pass_env: [TOKEN, SAME, OTHER]\nforge: {kind: github, token_env: TOKEN}")
	w.setenv("BATON_SANDBOX=auto", "TOKEN=dummy", "SAME=dummy", "OTHER=passed")
	assert.Regexp(t, `(?m)^warning +sandbox `, w.baton("doctor").ok().stdout)
	warnings := lo.FlatMap(flatten(w.run("--role", "lead", "go").done()), func(task api.Task, _ int) []string { return task.Warnings })
	assert.Equal(t, 1, strings.Count(strings.Join(warnings, "\n"), "without a sandbox"), "%q", warnings)
	assert.Equal(t, []string{"", "passed"}, w.lines("ran"), "even so, no agent gets the forge's token")
}
