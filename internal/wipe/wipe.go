// Package wipe removes directories that other people's programs have filled.
package wipe

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// All is [os.RemoveAll] that also removes read-only directories, such as a Go module cache.
func All(path string) error {
	err := os.RemoveAll(path)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	// Whatever stays locked is reported by the second attempt.
	_ = filepath.WalkDir(path, func(p string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(p, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}
