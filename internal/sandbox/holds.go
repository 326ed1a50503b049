package sandbox

import (
	"os"
	"path/filepath"
	"slices"
)

// holds is what one program has to give back when it has ended.
type holds struct {
	box  *Sandbox
	undo []func()
}

func (h *holds) add(undo func()) { h.undo = append(h.undo, undo) }

func (h *holds) release() {
	for _, undo := range slices.Backward(h.undo) {
		undo()
	}
}

// reserve makes an empty directory or file in a workspace if there is none, since only what
// exists can be mounted on. Removing it would undo every such mount, so its last user does
// that. It reports whether the path is of that kind, and has no link on the way.
func (h *holds) reserve(workspace, path string, file bool) bool {
	if !below(workspace, path) || filepath.Dir(path) != workspace && !h.reserve(workspace, filepath.Dir(path), false) {
		return false
	}
	s := h.box
	s.mu.Lock()
	defer s.mu.Unlock()
	if info, err := os.Lstat(path); err == nil && s.reserved[path] == 0 {
		return file && info.Mode().IsRegular() || !file && info.IsDir()
	}
	// What the worker may not create, the program may not either.
	if s.reserved[path] == 0 && create(path, file) != nil {
		return false
	}
	s.reserved[path]++
	h.add(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.reserved[path]--; s.reserved[path] == 0 {
			delete(s.reserved, path)
			if info, err := os.Lstat(path); err == nil && (info.IsDir() || info.Size() == 0) {
				_ = os.Remove(path) // unless somebody has put something there
			}
		}
	})
	return realPath(path) == path
}

func create(path string, file bool) error {
	if !file {
		return os.Mkdir(path, 0o777)
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	return f.Close()
}
