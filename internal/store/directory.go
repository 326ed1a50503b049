package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A directory is the medium on a disk, with a file for each object. gocloud's fileblob
// will not do: it syncs nothing, makes a missing directory again, and takes one that it
// cannot read for an empty one.
type directory string

// A share that is not mounted, or a mistyped path, is not an empty store.
var errNoDirectory = errors.New("there is no such directory; mount it, or create it if the store is new")

func (d directory) check() error {
	_, err := os.Stat(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return errNoDirectory
	}
	return err
}

// at calls f with the path of an object's file.
func (d directory) at(key string, f func(file string) error) error {
	if !filepath.IsLocal(key) {
		return errMissing
	}
	err := f(filepath.Join(string(d), key))
	if errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(d.check(), errMissing)
	}
	return err
}

func (d directory) write(ctx context.Context, key string, data []byte) error {
	return d.upload(ctx, key, bytes.NewReader(data))
}

// upload returns once the object would outlast a power cut, as the history that comes to
// refer to it does. None refers to a transcript or a probe, so those are not waited for.
func (d directory) upload(ctx context.Context, key string, from io.Reader) error {
	if !filepath.IsLocal(key) {
		return fmt.Errorf("the key %q leads out of it", key)
	}
	sync := syncFile
	if strings.HasPrefix(key, logsPrefix) || strings.HasPrefix(key, probePrefix) {
		sync = func(*os.File) error { return nil }
	}
	if err := d.makeParents(key, sync); err != nil {
		return err
	}
	file := filepath.Join(string(d), key)
	aside, err := os.OpenFile(file+"."+rand.Text()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if _, err = io.Copy(aside, from); err == nil {
		err = sync(aside)
	}
	if err = cmp.Or(err, aside.Close(), ctx.Err()); err == nil {
		err = os.Rename(aside.Name(), file)
	}
	if err != nil {
		_ = os.Remove(aside.Name())
		return err
	}
	return syncEntry(file, sync)
}

// makeParents makes the directories between the store's own and an object.
func (d directory) makeParents(key string, sync func(*os.File) error) error {
	parent := path.Dir(key)
	if parent == "." {
		return d.check()
	}
	dir := filepath.Join(string(d), parent)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := d.makeParents(parent, sync); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncEntry(dir, sync)
}

// syncEntry syncs the directory that has just been given a file.
func syncEntry(file string, sync func(*os.File) error) error {
	dir, err := os.Open(filepath.Dir(file))
	if err != nil {
		return err
	}
	return cmp.Or(sync(dir), dir.Close())
}

// syncFile allows for a share that cannot sync, as some cannot a directory.
func syncFile(f *os.File) error {
	if err := f.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

func (d directory) download(_ context.Context, key string, n int64, to io.Writer) error {
	return d.at(key, func(file string) error {
		f, err := os.Open(file)
		if err != nil {
			return err
		}
		defer f.Close()
		var from io.Reader = f
		if n >= 0 {
			from = io.LimitReader(f, n)
		}
		_, err = io.Copy(to, from)
		return err
	})
}

func (d directory) modified(_ context.Context, key string) (modified time.Time, err error) {
	err = d.at(key, func(file string) error {
		info, err := os.Stat(file)
		if err == nil {
			modified = info.ModTime()
		}
		return err
	})
	return modified, err
}

func (d directory) move(_ context.Context, key, to string, still func() error) error {
	return d.at(key, func(file string) error {
		if err := d.makeParents(to, syncFile); err != nil {
			return err
		}
		if err := still(); err != nil {
			return err
		}
		// The time comes first, so that a kill cannot leave an old one under the new key.
		if err := os.Chtimes(file, time.Time{}, time.Now()); err != nil {
			return err
		}
		return os.Rename(file, filepath.Join(string(d), to))
	})
}

func (d directory) remove(_ context.Context, key string) error { return d.at(key, os.Remove) }

func (d directory) list(ctx context.Context, prefix string, _ []byte) (objects []Object, _ []byte, _ error) {
	err := fs.WalkDir(os.DirFS(string(d)), path.Dir(prefix), func(key string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasPrefix(key, prefix) {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				objects = append(objects, Object{key, info.Size(), info.ModTime().UTC()})
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return d.check() // Otherwise it was never made, or has just been renamed or deleted.
		}
		return cmp.Or(err, ctx.Err())
	})
	return objects, nil, err
}

func (directory) close() error { return nil }
