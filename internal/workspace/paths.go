package workspace

import (
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// A pathSet holds paths of files and of whole directories.
type pathSet map[string]bool

func newPathSet(paths []string) pathSet {
	return lo.SliceToMap(paths, func(p string) (string, bool) { return p, true })
}

// covers reports whether p, or a directory above it, is in the set.
func (s pathSet) covers(p string) bool {
	for ; p != "." && p != "/"; p = path.Dir(p) {
		if s[p] {
			return true
		}
	}
	return false
}

// addAbove adds the directories that p is in.
func (s pathSet) addAbove(p string) {
	for end := strings.LastIndexByte(p, '/'); end > 0 && !s[p[:end]]; end = strings.LastIndexByte(p[:end], '/') {
		s[p[:end]] = true
	}
}

// outside returns a test for a path that is not one of files, nor above or below one.
func outside(files []string) func(p string, _ int) bool {
	at, above := newPathSet(files), pathSet{}
	for _, file := range files {
		above.addAbove(file)
	}
	return func(p string, _ int) bool {
		p = strings.TrimSuffix(p, "/")
		return !at.covers(p) && !above[p]
	}
}

// joinRecords is the input of a command that is given -z.
func joinRecords(records []string) string {
	return strings.Join(append(slices.Clip(records), ""), "\x00")
}
