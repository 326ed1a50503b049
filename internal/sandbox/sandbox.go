// Package sandbox confines a program with bubblewrap. Inside, the machine's files
// are read-only, secrets are hidden, and no other process is visible. The network
// is shared. It needs no flag that bubblewrap 0.8 lacks.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/internal/process"
)

// Config is what holds for every program on a machine. Paths are absolute.
type Config struct {
	// Environ is the worker's environment, which says where the user's things are.
	Environ []string
	// Dir is for the sandbox's own few files.
	Dir      string
	Writable []string
	// Hidden stays hidden even where [Paths] name the same path.
	Hidden []string
}

// Paths are what one program gets beside a read-only view of the machine. Of two
// paths that hold a file, the longer decides.
type Paths struct {
	// Workspace is writable unless ReadOnly is set.
	Workspace string
	ReadOnly  bool
	// Writable paths are made, as directories, if they are missing.
	Writable []string
	// Readable paths can be read and not changed, wherever they are.
	Readable []string
	// Reserved directories are Readable, and cannot be created if they are missing.
	Reserved []string
	// Private directories start empty, and what is written there is dropped.
	Private []string
	// Hidden paths are empty, unless another field names them.
	Hidden []string
	// GitConfigs are shown without the credentials in them.
	GitConfigs []string
	Binds      []Bind
}

// A Bind shows a file or a directory at another path. Nothing that is hidden at From
// is hidden at At. If From is missing, nothing is shown.
type Bind struct {
	// At exists already, or lies in a directory that starts empty, such as [Own].
	From, At string
	Writable bool
}

// Own is a directory that exists only inside a sandbox, for what has no other place there.
const Own = "/run/baton"

// A Sandbox is a bubblewrap that has been seen to work.
type Sandbox struct {
	Config
	bwrap string
	// overlays is set if a cache can be overlaid with its content, which takes bubblewrap 0.11.
	overlays bool

	mu       sync.Mutex
	reserved map[string]int // directories that were made to be mounted on, and their users
}

// Open finds bubblewrap and tries it. The error says why there is no sandbox, and the remedy.
func Open(c Config) (*Sandbox, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("bubblewrap needs Linux; run the worker in a Linux virtual machine")
	}
	bwrap, err := process.Find("bwrap", "/", process.Getenv(c.Environ, "PATH"))
	if err != nil {
		return nil, errors.New("bwrap is not on the worker's PATH; install the package bubblewrap")
	}
	s := &Sandbox{Config: c, bwrap: bwrap, overlays: true, reserved: map[string]int{}}
	// An overlay of its own, since there may be no cache to overlay yet.
	if s.try("--overlay-src", c.Dir, "--tmp-overlay", "/tmp") != nil {
		s.overlays = false
		if err := s.try(); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Sandbox) try(flags ...string) error {
	argv, err := s.command(Paths{}, nil)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	probe := exec.CommandContext(ctx, argv[0], slices.Concat(argv[1:], flags, []string{"/bin/sh", "-c", ":"})...)
	probe.Dir, probe.Env = "/", []string{}
	if out, err := probe.CombinedOutput(); err != nil {
		return fmt.Errorf("%s does not work here (%w: %.300s); allow it to create user namespaces and mount /proc", s.bwrap, err, strings.TrimSpace(string(out)))
	}
	return nil
}

// Command returns the start of a command line whose rest runs confined to c, in the
// caller's directory and with next to none of its environment.
func (s *Sandbox) Command(c Paths) ([]string, error) {
	argv, err := s.command(c, nil)
	env := []string{"/usr/bin/env", "-i"}
	for _, name := range []string{"PATH", "HOME", "LANG"} {
		env = append(env, name+"="+process.Getenv(s.Environ, name))
	}
	return append(env, argv...), err
}

func (s *Sandbox) command(c Paths, reachable []string) ([]string, error) {
	v, err := s.view(c, reachable)
	if err != nil {
		return nil, err
	}
	// No --new-session: signals must reach the program through its process group,
	// and its session has no terminal. No --die-with-parent: SIGTERM ends the outer
	// bwrap at once, which would cut short the program's time to stop.
	argv := []string{s.bwrap, "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"}
	if os.Getuid() == 0 { // who needs no capability to change the kernel's settings
		argv = append(argv, "--ro-bind", "/proc/sys", "/proc/sys")
	}
	return append(argv, v.flags()...), nil
}

// Confine returns a spec that runs the same program confined to c. It is to be started.
func (s *Sandbox) Confine(spec process.Spec, c Paths) (process.Spec, error) {
	program, err := process.Locate(spec)
	if err != nil {
		return spec, err
	}
	release := s.reserve(c)
	argv, err := s.command(c, append(needs(spec.Env), installation(program)...))
	if err != nil {
		release()
		return spec, err
	}
	var env []string
	for _, entry := range spec.Env {
		// The loader would act on these for bwrap itself, which is not yet confined.
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "LD_") || name == "GCONV_PATH" {
			argv = append(argv, "--setenv", name, value)
		} else {
			env = append(env, entry)
		}
	}
	if !isDir(process.Getenv(env, "TMPDIR")) {
		env = append(env, "TMPDIR=/tmp")
	}
	spec.Argv = slices.Concat(argv, []string{"--chdir", spec.Dir, "--", program}, spec.Argv[1:])
	spec.Dir, spec.Env, spec.After = "/", env, release
	return spec, nil
}

// reserve makes the missing directories of c.Reserved, since only what exists can be
// mounted on. Removing one would undo every such mount, so its last user does that.
func (s *Sandbox) reserve(c Paths) (release func()) {
	var held []string
	release = func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, dir := range held {
			if s.reserved[dir]--; s.reserved[dir] == 0 {
				delete(s.reserved, dir)
				_ = os.Remove(dir) // unless the user has put something there
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, dir := range c.Reserved {
		if s.reserved[dir] == 0 {
			// What the worker may not create, the program may not either.
			if c.ReadOnly || !within(c.Workspace, dir) || os.Mkdir(dir, 0o777) != nil {
				continue
			}
		}
		s.reserved[dir]++
		held = append(held, dir)
	}
	return release
}

// within reports whether path is in dir, and has not left it by a link.
func within(dir, path string) bool {
	dir, _ = resolve(dir)
	path, _ = resolve(path)
	return strings.HasPrefix(path, dir+"/")
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() && filepath.IsAbs(path)
}
