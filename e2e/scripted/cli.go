package scripted

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// CLIDir returns the directory that holds the pinned agent CLIs. It fails the
// test if they are not installed.
func CLIDir(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		bin := filepath.Join(dir, "tools", "agents", "node_modules", ".bin")
		if _, err := exec.LookPath(filepath.Join(bin, "claude")); err == nil {
			return bin
		}
	}
	t.Fatal("the pinned Claude Code CLI is not installed; run `npm ci --prefix tools/agents` at the top of the repository")
	return ""
}

// Env returns a whole environment in which each agent CLI is the pinned one, has a
// new home and a dummy key, and calls this server and nothing else.
func (s *Server) Env(t testing.TB) []string {
	t.Helper()
	return append(s.Settings(),
		"PATH="+CLIDir(t)+string(os.PathListSeparator)+os.Getenv("PATH"),
		"HOME="+t.TempDir(),
		"TMPDIR="+t.TempDir(),
	)
}

// Settings returns the part of [Server.Env] that is addressed to the CLIs.
func (s *Server) Settings() (env []string) {
	for _, d := range dialects {
		env = append(env, d.settings(s.URL)...)
	}
	return env
}
