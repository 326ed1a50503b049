package gc

import (
	"context"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"
)

// Size is what a directory takes up.
type Size struct {
	Bytes    int64
	Modified time.Time // when a file in it was last written
	// Partial is set if the context ended before all was counted.
	Partial bool
}

// Measure adds up the blocks of a directory's files, as du does. It follows no link but
// dir itself, and passes over what it cannot read.
func Measure(ctx context.Context, dir string) (s Size) {
	const blockBytes = 512
	_ = filepath.WalkDir(dir+string(filepath.Separator), func(_ string, entry fs.DirEntry, unreadable error) error {
		if s.Partial = ctx.Err() != nil; s.Partial {
			return fs.SkipAll
		}
		if unreadable == nil {
			if info, err := entry.Info(); err == nil {
				s.Bytes += info.Sys().(*syscall.Stat_t).Blocks * blockBytes
				// Taking a lock may make its file, and is no use of what it guards.
				if !info.IsDir() && filepath.Ext(info.Name()) != ".flock" && info.ModTime().After(s.Modified) {
					s.Modified = info.ModTime()
				}
			}
		}
		return nil
	})
	return s
}
