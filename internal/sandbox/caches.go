package sandbox

import (
	"os"
	"path/filepath"

	"github.com/baton/baton/internal/process"
)

// buildCaches are those without which a program fails, with the variable that moves each.
var buildCaches = []struct{ program, inHome, variable string }{
	{"go", ".cache/go-build", "GOCACHE"},
	{"golangci-lint", ".cache/golangci-lint", "GOLANGCI_LINT_CACHE"},
	{"npm", ".npm", "npm_config_cache"},
	{"uv", ".cache/uv", "UV_CACHE_DIR"},
}

// caches returns the directories that a program may seem to write. Only what exists
// can be mounted on, so it makes the usual one of each program that is installed.
func caches(environ []string) (dirs []string) {
	home := process.Getenv(environ, "HOME")
	for _, c := range buildCaches {
		usual := filepath.Join(home, c.inHome)
		if !isDir(usual) && isDir(home) {
			if _, err := process.Find(c.program, "/", process.Getenv(environ, "PATH")); err == nil {
				_ = os.MkdirAll(usual, 0o700) // If not, the program says what it lacks.
			}
		}
		for _, dir := range []string{usual, process.Getenv(environ, c.variable)} {
			if isDir(dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}
