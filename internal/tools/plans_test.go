package tools

import (
	"testing"

	"github.com/stretchr/testify/assert"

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
