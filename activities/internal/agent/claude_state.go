package agent

import (
	"path/filepath"

	"github.com/baton/baton/activities/internal/process"
)

func (claude) State(env []string) []string {
	if dir := process.Getenv(env, "CLAUDE_CONFIG_DIR"); dir != "" {
		return []string{dir}
	}
	home := process.Getenv(env, "HOME")
	return []string{filepath.Join(home, ".claude"), filepath.Join(home, ".claude.json")}
}
