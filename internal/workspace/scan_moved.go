package workspace

import (
	"path"
	"strings"

	"github.com/samber/lo"
)

// What a commit already has is not new at another path. If it were left off the branch
// there, a rename would delete it.

// committed returns the entries of the last save, and those that a commit has added since.
func (l *scan) committed() map[string]entry {
	all := lo.MapValues(l.cache.Files, func(r record, _ string) entry { return r.Entry })
	for p, e := range l.index {
		if !e.staged {
			all[p] = e.entry
		}
	}
	return all
}

// vanished returns the committed entries whose files the agent has moved or removed.
func (l *scan) vanished() map[string]entry {
	if l.missing == nil {
		l.missing = lo.PickBy(l.committed(), func(p string, _ entry) bool {
			return l.untouched[p] == nil && !l.standing[p] && !exists(l.abs(p))
		})
	}
	return l.missing
}

// idOf is the ID of the bytes at p, or "" if they cannot be read.
func (l *scan) idOf(p string) string {
	st, err := stampOf(l.abs(p))
	if err != nil || !st.isFile() && !st.isLink() {
		return ""
	}
	id, err := rawID(l.abs(p), st, l.digits)
	return lo.Ternary(err == nil, id, "")
}

// movedSecret reports whether a file is a committed secret: renamed, moved with its
// directory, or copied under the same name.
func (l *scan) movedSecret(p string) bool {
	id, name := l.idOf(p), path.Base(p)
	for old, e := range l.vanished() {
		if e.ID == id || path.Base(old) == name && !exists(l.abs(path.Dir(old))) {
			return true
		}
	}
	for old, e := range l.index {
		if e.ID == id && !e.staged && path.Base(old) == name {
			return true
		}
	}
	return false
}

// movedDir reports whether a directory has a file of a committed one of its name that is gone.
func (l *scan) movedDir(p string) bool {
	name := "/" + path.Base(p) + "/"
	for old, e := range l.vanished() {
		if above, below, in := strings.Cut("/"+old, name); in && !exists(l.top+above+name) && l.idOf(p+"/"+below) == e.ID {
			return true
		}
	}
	return false
}
