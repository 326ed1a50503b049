package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// runFileOf runs a file with no way to start an engine. Its callers cannot be
// parallel, because the home is named by a variable.
func runFileOf(t *testing.T, text string, flags ...string) (stdout string, code int) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("BATON_HOME", t.TempDir())
	path := filepath.Join(dir, "plan.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	var out bytes.Buffer
	code = Main(t.Context(), append([]string{"run", "-C", dir, "--file", path}, flags...), Options{Stdout: &out, Stderr: t.Output()})
	return out.String(), code
}

func TestDryRunDrawsThePlanInTheManual(t *testing.T) {
	page := string(lo.Must(os.ReadFile("../../docs/plans.md")))
	parts := regexp.MustCompile("(?s)```yaml plan\n(.*?)```.*?--dry-run\n(.*?)```").FindStringSubmatch(page)
	stdout, code := runFileOf(t, parts[1], "--dry-run")
	assert.Zero(t, code)
	assert.Equal(t, parts[2], stdout)

	stdout, _ = runFileOf(t, parts[1], "--dry-run", "--json", "--budget", "2")
	var g planGraph
	require.NoError(t, json.Unmarshal([]byte(stdout), &g))
	assert.InDelta(t, 2, g.Budget, 0)
	assert.Equal(t, map[string]int{"limiter": 1, "docs": 1, "review": 2, "enable": 3},
		lo.Associate(g.Steps, func(s graphStep) (string, int) { return s.ID, s.Layer }))
}

func TestDryRunListsATaskFile(t *testing.T) {
	stdout, code := runFileOf(t, "tasks: [{prompt: Look, role: reviewer}]", "--dry-run", "--json")
	assert.Zero(t, code)
	assert.JSONEq(t, `[{"title": "Look", "role": "reviewer", "budget": 4, "priority": 10}]`, stdout)
}

func TestABadPlanIsAUsageErrorWithItsOwnCode(t *testing.T) {
	for text, want := range map[string]api.Code{
		"steps: [{id: a, prompt: x, depends_on: a}]": api.CodeDependencyCycle,
		"steps: [{id: a, prompt: x, depends_on: b}]": api.CodeUnknownTask,
		"steps: [{id: a, prompt: x, role: nobody}]":  api.CodeUnknownRole,
		"step: []": api.CodeBadFile,
	} {
		for _, flag := range []string{"--dry-run", "--detach"} {
			stdout, code := runFileOf(t, text, "--json", flag)
			assert.Equal(t, exitUsage, code, text)
			var refusal api.Error
			require.NoError(t, json.Unmarshal([]byte(stdout), &refusal))
			assert.Equal(t, want, refusal.Code)
			assert.Contains(t, refusal.Message, "plan.yaml:1:")
		}
	}
}
