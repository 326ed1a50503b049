package sandbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/internal/keylock"
	"github.com/baton/baton/internal/sandbox/mounter"
	"github.com/baton/baton/internal/wipe"
)

// A layer is a directory that takes what a program writes at some path. Through an overlay,
// the program also reads the lower directories there, and cannot change them.
type layer struct {
	upper, work string
	lower       []string // the topmost first
	// base is the setup's upper directory for the same path, if it has one.
	base string
}

// overlays says how a machine mounts them.
type overlays int

const (
	noOverlays overlays = iota
	// byFlags is for where only bubblewrap itself may mount. Its overlays can be shown
	// at one path only, and no part of one can be held in place.
	byFlags
	byMounter
)

// findOverlays tries the ways to mount an overlay, on the disk that the layers will be on.
func (s *Sandbox) findOverlays() overlays {
	hold := &holds{box: s}
	defer hold.release()
	s.sweepSpares()
	dir, err := s.spareDir("", hold)
	if err != nil {
		return noOverlays
	}
	works := func(name string, argv func(l *layer) []string) bool {
		l := &layer{upper: filepath.Join(dir, name), work: filepath.Join(dir, name+".work"), lower: []string{filepath.Join(dir, "lower")}}
		if cmp.Or(os.MkdirAll(l.lower[0], 0o700), l.make()) != nil {
			return false
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		line := append(argv(l), "/bin/sh", "-c", ":")
		return exec.CommandContext(ctx, line[0], line[1:]...).Run() == nil
	}
	plain := []string{s.bwrap, "--cap-drop", "ALL", "--ro-bind", "/", "/"}
	switch {
	case works("mounter", func(l *layer) []string { return append(s.mounter(l.args(mounter.OrFail)), plain...) }):
		return byMounter
	case works("flags", func(l *layer) []string { return append(plain, l.flags("/tmp")...) }):
		return byFlags
	}
	return noOverlays
}

// mounter returns the start of a command line whose rest finds the layers mounted.
func (s *Sandbox) mounter(layers []string) []string {
	if len(layers) == 0 {
		return nil
	}
	self, _ := os.Executable() // Without it the trial has failed.
	return append([]string{s.bwrap, "--dev-bind", "/", "/", "--cap-add", "ALL", "--", self, mounter.Flag}, layers...)
}

func (l *layer) args(otherwise string) []string {
	return mounter.Args(otherwise, l.upper, l.work, l.lower)
}

func (l *layer) flags(at string) (flags []string) {
	for _, dir := range slices.Backward(l.lower) {
		flags = append(flags, "--overlay-src", dir)
	}
	return append(flags, "--overlay", l.upper, l.work, at)
}

func (l *layer) make() error {
	if err := cmp.Or(os.MkdirAll(l.upper, 0o700), os.Chmod(l.upper, 0o700)); err != nil || len(l.lower) == 0 {
		return err
	}
	return os.Mkdir(l.work, 0o700)
}

const sparePrefix = "spare-"

// spareDir makes a directory that lasts as long as the program, among a task's homes if it has any.
func (s *Sandbox) spareDir(homes string, hold *holds) (string, error) {
	in := cmp.Or(homes, s.Dir)
	if err := os.MkdirAll(in, 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(in, sparePrefix)
	if err != nil {
		return "", err
	}
	remove := func() { _ = wipe.All(dir) } // What stays goes with the task, or by sweepSpares.
	// A task does not wait for it, since each directory that is removed can cost a write to the disk.
	hold.add(lo.Ternary(homes == "", remove, func() { go remove() }))
	return dir, nil
}

// sweepSpares removes what a killed worker left of the homes of programs that belong to no task.
func (s *Sandbox) sweepSpares() {
	entries, _ := os.ReadDir(s.Dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), sparePrefix) && time.Since(info.ModTime()) > 24*time.Hour {
			_ = wipe.All(filepath.Join(s.Dir, entry.Name())) // The next start tries again.
		}
	}
}

// lastingDir returns the directory of a program's layers, or "" if they are not to outlast it.
func (c Paths) lastingDir(hold *holds) string {
	if c.Homes == "" || c.Tenant == Visitor {
		return ""
	}
	// Two overlays must not share an upper directory.
	release, err := keylock.TryWrite(c.Homes, string(c.Tenant))
	if err != nil {
		return ""
	}
	hold.add(release)
	return filepath.Join(c.Homes, string(c.Tenant))
}

// wasSetUp reports whether the task's setup has had a home.
func (c Paths) wasSetUp() bool { return c.Homes != "" && isDir(filepath.Join(c.Homes, string(Setup))) }

// withoutLayers changes the mounts that would need one.
func (v *view) withoutLayers() {
	v.fit(noOverlays)
	for path, m := range v.mounts {
		switch m.access {
		case homely:
			v.mounts[path] = mount{access: temporary}
		case cache:
			delete(v.mounts, path)
		default:
		}
	}
}

// fit makes read-only what would need an overlay that is not to be had.
func (v *view) fit(how overlays) {
	for path, m := range v.mounts {
		switch {
		case how == byMounter, how == byFlags && !m.shared:
		case m.access == installed:
			m.access = reachable
		case m.access == draft:
			m.access = readable
		}
		v.mounts[path] = m
	}
}

// addLayers makes a layer for each mount that needs one, and returns the mounter's arguments.
func (s *Sandbox) addLayers(v *view, c Paths, hold *holds) (args []string, err error) {
	// A volatile mount leaves a mark in its work directory, which would refuse the next.
	spare, err := s.spareDir(c.Homes, hold)
	if err != nil {
		return nil, err
	}
	dir := cmp.Or(c.lastingDir(hold), spare)
	for _, path := range v.paths() {
		m := v.mounts[path]
		if !slices.Contains([]access{installed, cache, homely, draft}, m.access) {
			continue
		}
		shown := m.from(path, path)
		name := fmt.Sprintf("%.40s-%.6x", filepath.Base(shown), sha256.Sum256([]byte(shown)))
		l := &layer{upper: filepath.Join(dir, name), work: filepath.Join(spare, name+".work")}
		if base := filepath.Join(c.Homes, string(lo.Ternary(m.shared, Agent, Setup)), name); c.Homes != "" && base != l.upper && isDir(base) {
			l.base = base
		}
		if s.overlays() == byMounter || s.overlays() == byFlags && m.access != homely {
			l.lower = lo.Compact([]string{l.base, lo.Ternary(m.access == homely, "", shown)})
		} else if l.base != "" && !isDir(l.upper) {
			err = copyDir(l.base, l.upper)
		}
		if err = cmp.Or(err, l.make()); err != nil {
			return nil, err
		}
		if len(l.lower) > 0 && s.overlays() == byMounter {
			args = append(args, l.args(lo.Ternary(m.access == installed || m.access == draft, mounter.OrReadOnly, mounter.OrBare))...)
		}
		m.layer = l
		v.mounts[path] = m
	}
	return args, nil
}

func copyDir(from, to string) error {
	part := to + ".part"
	if err := cmp.Or(os.MkdirAll(filepath.Dir(to), 0o700), wipe.All(part)); err != nil {
		return err
	}
	if out, err := exec.Command("/bin/cp", "-a", "--", from, part).CombinedOutput(); err != nil {
		return fmt.Errorf("copy what the setup left in its home: %w: %.300s", err, out)
	}
	return os.Rename(part, to)
}

// place makes sure that name in the layer is of a kind, with only directories on the way to
// it. An earlier program may have put links there, which bubblewrap would follow. A file that
// is missing gets the content, and a link has it as its target.
func (l *layer) place(name string, kind fs.FileMode, content []byte) error {
	if parent := filepath.Dir(name); parent != "." {
		if err := l.place(parent, fs.ModeDir, nil); err != nil {
			return err
		}
	}
	path := filepath.Join(l.upper, name)
	info, err := os.Lstat(path)
	switch {
	case err != nil:
	case info.Mode().Type() != kind || kind == fs.ModeSymlink:
		if err := wipe.All(path); err != nil {
			return err
		}
	case kind == fs.ModeDir && info.Mode().Perm()&0o700 != 0o700:
		return os.Chmod(path, 0o700)
	default:
		return nil
	}
	switch kind {
	case fs.ModeDir:
		return os.Mkdir(path, 0o700)
	case fs.ModeSymlink:
		return os.Symlink(string(content), path)
	}
	if info, err := os.Lstat(filepath.Join(l.base, name)); l.base != "" && err == nil && info.Mode().IsRegular() && content != nil {
		return nil // The setup's version shows.
	}
	return os.WriteFile(path, content, 0o600)
}
