package setupcache

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"
)

// A Site is a directory that a setup writes in.
type Site string

// The sites.
const (
	Worktree Site = "worktree"
	Home     Site = "home"
)

// A Place has a task's directory for each site.
type Place map[Site]string

// origin is the end of the worktree's path, which is the same where the path is quoted,
// is in a URL or is relative.
func (p Place) origin() string {
	return filepath.Join(filepath.Base(filepath.Dir(p[Worktree])), filepath.Base(p[Worktree]))
}

// A file is a directory, a link or a regular file. An entry has the contents of a regular
// one under its number in the list, which spares it the directories.
type file struct {
	Site     Site        `json:"site"`
	Path     string      `json:"path"`
	Mode     fs.FileMode `json:"mode"`
	Size     int64       `json:"size,omitempty"`
	Modified int64       `json:"modified,omitempty"`
	Target   string      `json:"target,omitempty"`
	// Bound is set for a text that names its worktree, as a Python environment's scripts do.
	Bound bool `json:"bound,omitempty"`
}

func (p Place) path(f file) string { return filepath.Join(p[f.Site], f.Path) }

func contents(entry string, i int) string { return filepath.Join(entry, strconv.Itoa(i)) }

// list returns what is at or below the roots, each directory before what is in it.
func (p Place) list(roots map[Site][]string) (files []file, err error) {
	for site, paths := range roots {
		for _, root := range paths {
			err = cmp.Or(err, filepath.WalkDir(filepath.Join(p[site], root), func(path string, d fs.DirEntry, err error) error {
				if err != nil {
					return err
				}
				info, err := d.Info()
				if err != nil {
					return err
				}
				f := file{Site: site, Path: path[len(p[site])+1:], Mode: info.Mode()}
				switch d.Type() {
				case fs.ModeDir:
				case fs.ModeSymlink:
					f.Target, err = os.Readlink(path)
				case 0:
					f.Size, f.Modified = info.Size(), info.ModTime().UnixNano()
				default: // A pipe or a socket holds nothing.
					return nil
				}
				if !utf8.ValidString(f.Path + f.Target) {
					return fmt.Errorf("the name %q is not UTF-8", f.Path)
				}
				files = append(files, f)
				return err
			}))
		}
	}
	return files, err
}

// eachRegular calls do for the regular files. Each thread has a run of the list, and so
// mostly directories of its own.
func eachRegular(ctx context.Context, files []file, do func(i int, f *file) error) error {
	group, ctx := errgroup.WithContext(ctx)
	threads := min(runtime.GOMAXPROCS(0), 8)
	for thread := range threads {
		group.Go(func() (err error) {
			for i := len(files) * thread / threads; i < len(files)*(thread+1)/threads && err == nil; i++ {
				if err = ctx.Err(); err == nil && files[i].Mode.IsRegular() {
					err = do(i, &files[i])
				}
			}
			return err
		})
	}
	return group.Wait()
}

// store copies the files into an entry, and marks those that are bound.
func (p Place) store(ctx context.Context, files []file, entry string) error {
	if err := os.Mkdir(entry, 0o700); err != nil {
		return err
	}
	origin := []byte(p.origin())
	return eachRegular(ctx, files, func(i int, f *file) error {
		return transfer(p.path(*f), contents(entry, i), 0o400, func(out, in *os.File) error {
			s := search{text: origin}
			if _, err := io.Copy(&s, io.NewSectionReader(in, 0, f.Size)); err != nil {
				return err
			}
			// Python corrects the path in a .pyc as it loads one, and what is in a home are mostly logs and indexes.
			if f.Bound = s.found && !s.binary; s.found && s.binary && f.Site == Worktree && filepath.Ext(f.Path) != ".pyc" {
				return fmt.Errorf("%q is no text, and holds the path of its worktree", f.Path)
			}
			_, err := io.Copy(out, in)
			return err
		})
	})
}

// errDamaged is for an entry that has lost contents, as it may when the power fails.
var errDamaged = errors.New("the entry is damaged")

func (p Place) restore(ctx context.Context, files []file, e Entry) (err error) {
	for site, roots := range e.Roots {
		for _, root := range roots {
			err = cmp.Or(err, os.MkdirAll(filepath.Dir(filepath.Join(p[site], root)), 0o777))
		}
	}
	origin := p.origin()
	for _, f := range files {
		switch {
		case err != nil:
			return err
		case f.Mode.IsDir():
			err = os.Mkdir(p.path(f), f.Mode.Perm()|0o700)
		case f.Target != "":
			err = os.Symlink(strings.ReplaceAll(f.Target, e.Origin, origin), p.path(f))
		}
	}
	return cmp.Or(err, eachRegular(ctx, files, func(i int, f *file) error {
		err := transfer(contents(e.Dir, i), p.path(*f), f.Mode.Perm(), func(out, in *os.File) (err error) {
			var size int64
			if f.Bound {
				var text bytes.Buffer
				if size, err = text.ReadFrom(in); err == nil {
					_, err = out.Write(bytes.ReplaceAll(text.Bytes(), []byte(e.Origin), []byte(origin)))
				}
			} else {
				size, err = io.CopyN(out, in, f.Size) // which shares blocks where the file system can
			}
			if errors.Is(err, io.EOF) || err == nil && size != f.Size {
				return errDamaged
			}
			return err
		})
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return errors.Join(errDamaged, err)
		case err != nil || f.Bound:
			return err
		}
		// Compiled files are fresh only while their sources keep their times.
		return os.Chtimes(p.path(*f), time.Time{}, time.Unix(0, f.Modified))
	}))
}

// transfer has write fill a new file from another.
func transfer(from, to string, perm fs.FileMode, write func(out, in *os.File) error) error {
	// With O_NONBLOCK, Go spends no system calls on setting and clearing it.
	in, err := os.OpenFile(from, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, perm)
	if err != nil {
		return err
	}
	return cmp.Or(write(out, in), out.Close())
}

// A search looks for a text in what is written to it.
type search struct {
	text, tail    []byte
	found, binary bool
}

func (s *search) Write(part []byte) (int, error) {
	s.tail = append(s.tail, part...)
	s.found, s.binary = s.found || bytes.Contains(s.tail, s.text), s.binary || bytes.ContainsRune(part, 0)
	s.tail = append(s.tail[:0], s.tail[max(0, len(s.tail)-len(s.text)):]...)
	return len(part), nil
}
