package renewal

import (
	"os"
	"path/filepath"
	"time"
)

// The CLI's lock is two directories: it makes one in the login's directory, and then one beside
// that. If either exists, it removes what it made, and tries again a second or two later.
const (
	firstLock = ".oauth_refresh.lock"
	suffix    = ".lock"
	// abandoned is the age at which the CLI takes either for that of a dead process.
	abandoned = time.Minute
)

// take tries once to take the user's lock, as the CLI would.
func (n *loan) take() (release func(), ok bool) {
	dir, _ := filepath.EvalSymlinks(filepath.Dir(n.Path))
	first, second := filepath.Join(dir, firstLock), dir+suffix
	if !makeLock(first) {
		return nil, false
	}
	// Where nothing can be made beside the directory, the first must do.
	if !makeLock(second) {
		if _, err := os.Lstat(second); err == nil {
			_ = os.Remove(first)
			return nil, false
		}
	}
	return func() { _, _ = os.Remove(second), os.Remove(first) }, true
}

func makeLock(path string) bool {
	if info, err := os.Lstat(path); err == nil && info.IsDir() && time.Since(info.ModTime()) > abandoned {
		_ = os.Remove(path)
	}
	return os.Mkdir(path, 0o700) == nil
}

// shut takes the second half of the agent's lock, so that the first shows when the CLI wants
// it. It reports false while the CLI has it.
func (n *loan) shut() bool {
	never := time.Now().AddDate(1, 0, 0) // so that it does not look abandoned
	return n.root.Mkdir(inner+suffix, 0o700) == nil && n.root.Chtimes(inner+suffix, never, never) == nil
}
