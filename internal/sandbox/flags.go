package sandbox

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/samber/lo"
)

// flags returns bwrap's flags for a complete view, and makes what they are to be mounted on.
func (s *Sandbox) flags(v *view) (flags []string, err error) {
	v.pin()
	var seal []string
	for _, path := range v.paths() {
		m := v.mounts[path]
		top, outer := v.around(path)
		name := strings.TrimPrefix(path, top+"/")
		if outer.access == homely && m.access == replaced { // A copy, since programs change their settings by renaming.
			if err := outer.layer.place(name, 0, append([]byte{}, m.text...)); err != nil {
				return nil, err
			}
			continue
		}
		if outer.layer != nil {
			if err := outer.layer.place(name, lo.Ternary(m.file, 0, fs.ModeDir), nil); err != nil {
				return nil, err
			}
		}
		switch {
		case m.access == replaced || m.empty() && m.file:
			source, err := s.standIn(m.text)
			if err != nil {
				return nil, err
			}
			flags = append(flags, "--ro-bind", source, path)
		case m.layer != nil && len(m.layer.lower) > 0 && s.overlays() == byFlags:
			flags = append(flags, m.layer.flags(path)...)
		case m.layer != nil:
			flags = append(flags, "--bind", m.layer.upper, path)
		case m.empty():
			if flags = append(flags, "--tmpfs", path); m.sealed() {
				seal = append(seal, "--remount-ro", path)
			}
		default:
			flags = append(flags, lo.Ternary(m.access == writable, "--bind", "--ro-bind"), m.from(path, path), path)
		}
	}
	for _, link := range slices.Compact(slices.Sorted(slices.Values(v.links))) {
		top, outer := v.around(link)
		target, err := os.Readlink(link)
		switch {
		case err != nil || !outer.empty():
		case outer.layer == nil:
			flags = append(flags, "--symlink", target, link)
		default:
			if err := outer.layer.place(strings.TrimPrefix(link, top+"/"), fs.ModeSymlink, []byte(target)); err != nil {
				return nil, err
			}
		}
	}
	return append(flags, seal...), nil
}

// pin mounts on each directory between a writable one and what a program must not replace
// in it. None of them can then be renamed, to make way for another.
func (v *view) pin() {
	for _, path := range v.paths() {
		top, outer := v.around(path)
		if m := v.mounts[path]; outer.access != writable && (outer.access != homely || m.access <= cache || m.access == replaced) {
			continue
		}
		for dir := filepath.Dir(path); dir != top; dir = filepath.Dir(dir) {
			part := mount{access: outer.access, source: outer.from(top, dir)}
			if l := outer.layer; l != nil {
				part.layer = &layer{upper: moved(dir, top, l.upper), base: lo.Ternary(l.base == "", "", moved(dir, top, l.base))}
			}
			v.mounts[dir] = part
		}
	}
}

// standIn returns a file with the content, to mount over another.
func (s *Sandbox) standIn(content []byte) (string, error) {
	path := filepath.Join(s.Dir, fmt.Sprintf("%x", sha256.Sum256(content)))
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return "", err
	}
	return path, renameio.WriteFile(path, content, 0o400)
}
