package daemon

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPinKeepsOnlyTheBuildsInUse(t *testing.T) {
	t.Parallel()
	root, source := filepath.Join(t.TempDir(), "bin"), filepath.Join(t.TempDir(), "baton")
	build := func(content string) program {
		require.NoError(t, os.RemoveAll(source))
		require.NoError(t, os.WriteFile(source, []byte(content), 0o700))
		p, err := openProgram(source)
		require.NoError(t, err)
		t.Cleanup(func() { _ = p.Close() })
		return p
	}
	// Each replaces the one before, so only the last can be linked.
	programs := map[string]program{"old": build("old"), "busy": build("busy"), "new": build("new")}
	paths := map[string]string{}
	for _, name := range []string{"busy", "old", "new"} {
		path, release, err := programs[name].pin(root)
		require.NoError(t, err)
		t.Cleanup(release)
		if name == "old" {
			release()
		}
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, name, string(data))
		paths[name] = path
	}
	assert.NoFileExists(t, paths["old"])
	assert.FileExists(t, paths["busy"])
}

func TestTheLogIsTrimmedUnderItsWriter(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	log, _, err := openLog(h.Home)
	require.NoError(t, err)
	t.Cleanup(func() { _ = log.Close() })
	_, err = log.WriteString("panic: cause" + strings.Repeat(" ", maxLogBytes) + "last words")
	require.NoError(t, err)
	assert.Regexp(t, `^panic: cause {0,1000}\n…\n {0,1000}last words$`, logSince(h.Home, 0))

	require.NoError(t, trimLog(h.Home))
	_, err = log.WriteString("next")
	require.NoError(t, err)
	assert.Equal(t, "next", h.get("logs/engine.log"))
	assert.True(t, strings.HasSuffix(h.get("logs/engine.log.1"), "last words"))
}

func TestTraceURL(t *testing.T) {
	t.Parallel()
	info := Info{Namespace: "default", UI: "http://127.0.0.1:8233/"}
	assert.Equal(t, "http://127.0.0.1:8233/namespaces/default/workflows/a%2Fb%20c%3F", info.TraceURL("a/b c?"))
	assert.Empty(t, Info{Namespace: "default"}.TraceURL("a"))
}

func TestKeyNames(t *testing.T) {
	t.Parallel()
	environ := []string{"OPENAI_API_KEY=a", "ANTHROPIC_API_KEY=", "NPM_TOKEN=b", "CLAUDE_CODE_OAUTH_TOKEN=c", "TERM=d"}
	assert.Equal(t, []string{"CLAUDE_CODE_OAUTH_TOKEN", "NPM_TOKEN", "OPENAI_API_KEY"}, KeyNames(environ, []string{"NPM_TOKEN"}))
}
