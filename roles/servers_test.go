package roles

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARoleNamesServersOfTheProject(t *testing.T) {
	t.Parallel()
	const servers = `{"mcpServers": {"db": {"command": "db", "args": ["${URL}"]}, "other": {"url": "http://localhost/"}, "bad": {}}}`
	for name, text := range map[string]string{"plain": servers, "as Windows saves it": "\ufeff" + strings.ReplaceAll(servers, " ", "\r\n")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := fixture(t, map[string]string{
				".mcp.json":           text,
				".claude/agents/a.md": "---\nname: a\nmcpServers: [db, bad, gone]\n---\nWork.",
				".claude/agents/b.md": "---\nname: b\nmcpServers: [gone]\n---\nWork.",
			})
			s := snapshotOf(t, dir, "a")
			assert.Equal(t, map[string]MCPServer{"db": {Type: "stdio", Command: "db", Args: []string{"${URL}"}, From: ".mcp.json"}}, s.Roles[0].MCPServers)
			require.Len(t, s.Warnings, 2)
			assert.Contains(t, s.Warnings[0], "either a command or a url")
			assert.Contains(t, s.Warnings[1], ".mcp.json does not define it")
			assert.Equal(t, s.Warnings, libraryOf(dir).Check(s.Roles[0].File)[0].Warnings)
			assert.Equal(t, []string{s.Roles[0].File}, libraryOf(dir).Programs(), "only a role that gets a server needs trust")
		})
	}
}

func TestABrokenFileOfServersIsNamed(t *testing.T) {
	t.Parallel()
	dir := fixture(t, map[string]string{".mcp.json": "{\n,}", ".baton/roles/a.yaml": "mcp_servers: [db]"})
	s := snapshotOf(t, dir, "a")
	assert.Empty(t, s.Roles[0].MCPServers)
	assert.Contains(t, strings.Join(s.Warnings, ""), ".mcp.json:2:1: not valid JSON")
}
