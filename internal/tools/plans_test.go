package tools

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/roles"
)

func TestOnlyAnAgentWithTheWholeShellMayGiveAVerifyCommand(t *testing.T) {
	t.Parallel()
	for _, try := range []struct {
		tools, disallowed []string
		may               bool
	}{
		{may: true},
		{tools: []string{"bash"}, may: true},
		{tools: []string{"*"}, disallowed: []string{"BashOutput"}, may: true},
		{tools: []string{}},
		{tools: []string{"Bash(git diff:*)"}},
		{disallowed: []string{"Bash(rm:*)"}},
		{disallowed: []string{"bash"}},
		{disallowed: []string{"*"}},
	} {
		var c caller
		c.Task.Role.Name = "lead"
		c.Snapshot = &roles.Snapshot{Roles: []*roles.Role{{Name: "lead", Tools: try.tools, DisallowedTools: try.disallowed}}}
		assert.Equal(t, try.may, c.hasShell(), "tools %q without %q", try.tools, try.disallowed)
	}
}

func TestAPlansDigestIsTheOneThatRunningTasksHaveStored(t *testing.T) {
	t.Parallel()
	for call, stored := range map[string]string{
		`{"role": "dev", "steps": [{"retry": {"max_attempts": 2}, "prompt": "\u0070", "verify": "", "priority": "normal", "id": "a"}]}`: `{"steps":[{"id":"a","prompt":"p","priority":10,"retry":{"max_attempts":2}}],"role":"dev"}`,
		`{"role": "dev", "todo_ids": [2, 1]}`:                         `{"todo_ids":[2,1],"role":"dev"}`,
		`{"steps": [{"id": "a", "prompt": "p", "dependsOn": ["b"]}]}`: `{"steps":[{"id":"a","prompt":"p","dependsOn":["b"]}]}`,
	} {
		var a planArgs
		require.NoError(t, json.Unmarshal([]byte(call), &a))
		sum := sha256.Sum256([]byte("plan_run" + stored))
		assert.Equal(t, fmt.Sprintf("%x", sum[:12]), a.digest("plan_run"), call)
	}
}
