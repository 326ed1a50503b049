package workspace

import (
	"os"
	"path/filepath"
	"strings"
)

const homesSuffix = ".homes"

func homesOf(top string) string {
	return beside(top, homesSuffix[1:])
}

// Homes is the directory for what a task's programs write in their homes. It is removed
// with the task's worktree.
func (m *Manager) Homes(key string) string { return homesOf(filepath.Join(m.dir, key)) }

// RemoveHomes is for a task that has no worktree.
func (m *Manager) RemoveHomes(key string) error { return removeAll(m.Homes(key)) }

// WithHomes returns the keys of the tasks that have any.
func (m *Manager) WithHomes() (keys []string) {
	entries, _ := os.ReadDir(m.dir) // Without the directory there are none.
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), homesSuffix); ok && strings.HasPrefix(name, ".") {
			keys = append(keys, name[1:])
		}
	}
	return keys
}
