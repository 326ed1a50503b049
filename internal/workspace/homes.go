package workspace

import (
	"os"
	"path/filepath"
	"strings"
)

const homesName = "homes"

// Homes is the directory for what a task's programs write in their homes. It is removed
// with the task's worktree.
func (m *Manager) Homes(key string) string { return beside(filepath.Join(m.dir, key), homesName) }

// RemoveHomes is for a task that has no worktree.
func (m *Manager) RemoveHomes(key string) error { return removeAll(m.Homes(key)) }

// WithHomes returns the keys of the tasks that have any.
func (m *Manager) WithHomes() (keys []string) {
	entries, _ := os.ReadDir(m.dir) // Without the directory there are none.
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), "."+homesName); ok && strings.HasPrefix(name, ".") {
			keys = append(keys, name[1:])
		}
	}
	return keys
}
