package workspace

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// This file undoes what would keep Baton or git from reading a checkout: modes and pipes.

// stat first gives back the rights that Baton and git need to a file or a directory.
// A file that nobody can read says nothing of its mode, and gets the one that it had.
func (l *scan) stat(p string) (stamp, error) {
	st, err := stampOf(l.abs(p))
	perm := st.perm()
	switch e, tracked := l.index[p]; {
	case err != nil:
		return st, err
	case st.isDir() && !l.live:
		perm |= 0o700
	case !st.isFile() || perm&0o400 != 0:
	case l.live:
		return st, fs.ErrPermission
	case tracked:
		perm = lo.Ternary[fs.FileMode](e.Mode == programMode, 0o755, 0o644)
	default:
		perm |= 0o600
	}
	if perm == st.perm() || os.Chmod(l.abs(p), perm) != nil { // Another user's may still be readable.
		return st, nil
	}
	return stampOf(l.abs(p))
}

// readByGit are the files that git opens where it finds them, and would wait on if they were pipes.
var readByGit = []string{".gitattributes", ".gitignore", ".gitmodules", ".mailmap", ".lfsconfig"}

// disarm moves such a pipe to where it is still named.
func (c checkout) disarm(p string) error {
	if dir, err := stampOf(filepath.Join(c.top, path.Dir(p))); err == nil && dir.isDir() && dir.perm()&0o200 == 0 {
		_ = os.Chmod(filepath.Join(c.top, path.Dir(p)), dir.perm()|0o700)
	}
	return move(filepath.Join(c.top, p), filepath.Join(c.aside, asideOriginals, c.prefix, p))
}

// unlock lets git into a directory of the checkout, and at the files that it reads there.
// It follows no link. What it cannot mend is reported by whoever meets it.
func (c checkout) unlock(dir string) {
	at := ""
	for name := range strings.SplitSeq(path.Join("top", dir), "/") {
		at = lo.Ternary(at == "", ".", path.Join(at, name))
		st, err := stampOf(filepath.Join(c.top, at))
		if err != nil || !st.isDir() {
			return
		}
		if st.perm()&0o500 != 0o500 {
			_ = os.Chmod(filepath.Join(c.top, at), st.perm()|0o700)
		}
	}
	for _, name := range readByGit {
		switch st, err := stampOf(filepath.Join(c.top, dir, name)); {
		case err != nil, st.isDir(), st.isLink():
		case !st.isFile():
			_ = c.disarm(path.Join(dir, name))
		case st.perm()&0o400 == 0:
			_ = os.Chmod(filepath.Join(c.top, dir, name), 0o644)
		}
	}
}

// disarmAll is for a git that goes through every directory, as a scan does not.
func (c checkout) disarmAll() {
	_ = filepath.WalkDir(c.top, func(at string, d fs.DirEntry, err error) error { // Git cannot read what this cannot.
		if err == nil && d.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 && slices.Contains(readByGit, d.Name()) {
			_ = c.disarm(strings.TrimPrefix(at, c.top+"/"))
		}
		return nil
	})
}
