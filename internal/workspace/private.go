package workspace

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/samber/lo"
)

// A private repository is the .git that a task's programs see. They may do anything in it,
// so git is never run there. Baton reads and writes its files itself, follows no link out
// of it, and waits for no pipe.
type private struct{ *os.Root }

// openPrivate opens the checkout's private repository, which the caller closes.
func (c checkout) openPrivate() (private, error) {
	root, err := os.OpenRoot(c.root)
	if err != nil {
		return private{}, err
	}
	defer root.Close()
	inner, err := root.OpenRoot(c.private + "/.") // The dot refuses a pipe.
	return private{inner}, err
}

// link makes the private repository's directory, and the .git file that leads to it from
// a submodule.
func (c checkout) link() error {
	root, err := os.OpenRoot(c.root)
	if err != nil {
		return err
	}
	defer root.Close()
	all, at := private{root}, path.Join(c.prefix, ".git")
	if err := all.mkdir(c.private); err != nil || at == c.private {
		return err
	}
	return all.put(at, "gitdir: "+lo.Must(filepath.Rel(c.prefix, c.private))+"\n")
}

func (p private) open(name string) (*os.File, error) {
	return regular(p.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0))
}

// text returns what a file holds, or "" if it cannot be read.
func (p private) text(name string) string {
	file, err := p.open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	var text bytes.Buffer
	_, _ = text.ReadFrom(io.LimitReader(file, 256<<20))
	return text.String()
}

func (p private) has(name string) bool {
	_, err := p.Lstat(name)
	return err == nil
}

func (p private) list(dir string) []fs.DirEntry {
	file, err := p.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	list, _ := file.ReadDir(0)
	return list
}

// files returns the regular files below dir.
func (p private) files(dir string) (names []string) {
	for _, e := range p.list(dir) {
		if name := path.Join(dir, e.Name()); e.IsDir() {
			names = append(names, p.files(name)...)
		} else if e.Type().IsRegular() {
			names = append(names, name)
		}
	}
	return names
}

// mkdir makes a directory, in place of whatever else is there or above it.
func (p private) mkdir(dir string) error {
	if dir == "." {
		return nil
	}
	if err := p.mkdir(path.Dir(dir)); err != nil {
		return err
	}
	switch info, err := p.Lstat(dir); {
	case err == nil && info.IsDir() && info.Mode().Perm()&0o700 == 0o700:
		return nil
	case err == nil && info.IsDir():
		return p.Chmod(dir, info.Mode().Perm()|0o700)
	}
	return cmp.Or(p.RemoveAll(dir), p.Mkdir(dir, 0o777))
}

// write replaces whatever is at name, at one stroke.
func (p private) write(name string, from io.Reader, perm fs.FileMode) error {
	draft := name + ".lock"
	if err := cmp.Or(p.mkdir(path.Dir(name)), p.RemoveAll(draft)); err != nil {
		return err
	}
	file, err := p.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, p.Remove(draft))
	}
	if p.Rename(draft, name) == nil {
		return nil
	}
	return cmp.Or(p.RemoveAll(name), p.Rename(draft, name))
}

// put makes a file hold a text, or removes it if that is empty.
func (p private) put(name, text string) error {
	switch {
	case text == "":
		return p.remove(name)
	case p.text(name) == text:
		return nil
	}
	return p.write(name, strings.NewReader(text), 0o666)
}

func (p private) remove(names ...string) (err error) {
	for _, name := range names {
		if p.has(name) {
			err = cmp.Or(err, p.RemoveAll(name))
		}
	}
	return err
}

// copyIn gives the repository a copy of one of the user's or Baton's files, if that exists.
func (p private) copyIn(name, from string) error {
	file, err := openFile(from)
	if err != nil {
		return p.remove(name)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	// By the time of an index, git tells which of its entries it cannot trust.
	return cmp.Or(p.write(name, file, info.Mode().Perm()|0o600), p.Chtimes(name, info.ModTime(), info.ModTime()))
}

// copyOut makes a file of Baton's with the contents of one of the repository's. Git
// changes none of those that this is for in place, so a hard link does as well.
func (p private) copyOut(name, to string) error {
	file, err := p.open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	if name != "index" && os.Link(filepath.Join(p.Name(), name), to) == nil { // A link would change the index's stamp.
		opened, _ := file.Stat()
		if linked, err := os.Lstat(to); err == nil && os.SameFile(opened, linked) {
			return nil
		}
		if err := os.Remove(to); err != nil {
			return err
		}
	}
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, file)
	return errors.Join(err, out.Close())
}

// defuse removes from dir the locks of a git that was killed and all that is neither a file
// nor a directory, and makes the rest readable. What it cannot mend is reported by whoever meets it.
func (p private) defuse(dir string) {
	for _, e := range p.list(dir) {
		name := path.Join(dir, e.Name())
		info, err := e.Info()
		switch {
		case err != nil:
		case e.IsDir():
			if info.Mode().Perm()&0o700 != 0o700 {
				_ = p.Chmod(name, 0o700)
			}
			p.defuse(name)
		case strings.HasSuffix(name, ".lock"), !e.Type().IsRegular() && path.Base(dir) != "hooks":
			_ = p.Remove(name)
		case info.Mode().Perm()&0o400 == 0:
			_ = p.Chmod(name, 0o600)
		}
	}
}

// ref returns the commit that a ref names, or "", and the ref that it stands for.
func (p private) ref(name string) (id, target string) {
	const deepest = 5
	for range deepest {
		id = strings.TrimSpace(p.text(name))
		next, symbolic := strings.CutPrefix(id, "ref: ")
		if !symbolic {
			break
		}
		name = next
	}
	if id == "" {
		before, _, _ := strings.Cut(p.text("packed-refs"), " "+name+"\n")
		id = before[strings.LastIndexByte(before, '\n')+1:]
	}
	return lo.Ternary(objectID.MatchString(id), id, ""), name
}

// ids returns the object IDs among the words of some files.
func (p private) ids(names ...string) (ids []string) {
	for _, name := range names {
		ids = append(ids, strings.Fields(p.text(name))...)
	}
	return slices.DeleteFunc(ids, func(word string) bool { return !objectID.MatchString(word) || strings.Trim(word, "0") == "" })
}

// A stance is as much of a private repository as says what its program has done.
type stance struct {
	Head     string // "" if there is no such commit
	OnBranch bool   // HEAD is on the task's branch
	Tip      string // of that branch
	Merging  string // the commits of a merge in progress
	Rebased  string // the commit that a rebase in progress began at
	Index    stamp
	Excludes stamp
}

// stance is read with the task's branch, which a submodule does not have.
func (p private) stance(branch string) (s stance) {
	var on string
	s.Head, on = p.ref("HEAD")
	if s.OnBranch = on == "refs/heads/"+branch; branch != "" {
		s.Tip, _ = p.ref("refs/heads/" + branch)
	}
	s.Merging = strings.Join(p.ids("MERGE_HEAD"), "\n")
	s.Rebased = lo.FirstOrEmpty(p.ids("rebase-merge/orig-head", "rebase-apply/orig-head"))
	s.Index, _ = stampOf(filepath.Join(p.Name(), "index"))
	s.Excludes, _ = stampOf(filepath.Join(p.Name(), "info/exclude"))
	return s
}
