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

// breakSandbox gives the world the default setting, and a bwrap that does not work.
func (w *world) breakSandbox() {
	w.t.Helper()
	bwrap := filepath.Join(w.dir, "broken", "bwrap")
	w.write(bwrap, "#!/bin/sh\necho no namespaces >&2; exit 1\n")
	require.NoError(w.t, os.Chmod(bwrap, 0o700))
	w.addPath(filepath.Dir(bwrap))
	w.setenv("BATON_SANDBOX=auto")
}

func TestAMachineWithNoWorkingSandbox(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.breakSandbox()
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

func TestNothingOfAModelsRunsUnconfinedUnasked(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.breakSandbox()
	started := filepath.Join(w.marks, "started")
	w.machineSettings("backends: {other: {kind: acp, command: [touch, " + started + "]}}")
	w.write(".baton/roles/dev.md", "---\nbackend: other\n---\nWork.\n")
	w.role("script", "echo made >made.txt")
	w.settings("verify: test -f made.txt")
	refusal := func() string { return w.run("--role", "dev", "go").ended(api.StatusFailed, api.CodeNoSandbox).Text }

	assert.Regexp(t, "verify .* a model's code.*`sandbox: agents`", refusal())
	script := w.run("--role", "script", "go").done()
	w.baton("merge", script.ID).ok()
	w.baton("down").ok()

	w.setenv("BATON_SANDBOX=agents")
	assert.Regexp(t, "backend other has no sandbox.*`sandbox: off`", refusal())
	assert.NoFileExists(t, started)
	w.baton("down").ok()

	w.setenv("BATON_SANDBOX=off")
	w.run("--role", "dev", "go").ended(api.StatusFailed, api.CodeAgentFailed)
	assert.FileExists(t, started)
}
