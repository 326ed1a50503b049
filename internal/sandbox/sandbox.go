// Package sandbox confines a program with bubblewrap. Inside, the machine's files
// are read-only, homes are hidden, and no other process is visible. The network
// can be its own. It needs no flag that bubblewrap 0.8 lacks.
package sandbox

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/process"
)

// Config is what holds for every program on a machine. Paths are absolute.
type Config struct {
	// Environ is the worker's environment, which says where the user's things are.
	Environ []string
	// Dir is for the sandbox's own few files.
	Dir                string
	Readable, Writable []string
	// Hidden stays hidden even where [Paths] name the same path.
	Hidden []string
	// Isolated gives each program a network of its own, with only a loopback.
	Isolated bool
}

// A Sandbox is a bubblewrap that has been seen to work.
type Sandbox struct {
	Config
	bwrap string
	// machinesProc is set where a program cannot have a /proc of its own.
	machinesProc bool
	// overlays is found out when it is first needed, which for most clients is never.
	overlays func() overlays

	mu       sync.Mutex
	reserved map[string]int // paths that were made to be mounted on, and their users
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
	s := &Sandbox{Config: c, bwrap: bwrap, reserved: map[string]int{}}
	if err := s.probe(); err != nil {
		return nil, err
	}
	s.overlays = sync.OnceValue(s.findOverlays)
	return s, nil
}

// Command returns the start of a command line whose rest runs confined to c, in the
// caller's directory and with next to none of its environment. It can be run any number
// of times, so its home is in memory, and has no caches.
func (s *Sandbox) Command(c Paths) ([]string, error) {
	argv, err := s.unlayered(c)
	env := []string{"/usr/bin/env", "-i"}
	for _, name := range []string{"PATH", "HOME", "LANG"} {
		env = append(env, name+"="+process.Getenv(s.Environ, name))
	}
	return append(env, argv...), err
}

func (s *Sandbox) unlayered(c Paths) ([]string, error) {
	v, err := s.view(c, s.Environ)
	if err != nil {
		return nil, err
	}
	v.withoutLayers()
	v.prune()
	return s.command(v)
}

func (s *Sandbox) command(v *view) ([]string, error) {
	flags, err := s.flags(v)
	if err != nil {
		return nil, fmt.Errorf("prepare the sandbox: %w", err)
	}
	// No --new-session: signals must reach the program through its process group,
	// and its session has no terminal. No --die-with-parent: SIGTERM ends the outer
	// bwrap at once, which would cut short the program's time to stop.
	argv := []string{s.bwrap, "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev"}
	argv = append(argv, s.procFlags()...)
	if s.Isolated {
		argv = append(argv, "--unshare-net")
	}
	return append(argv, flags...), nil
}

// Confine returns a spec that runs the same program confined to c. It is to be started.
func (s *Sandbox) Confine(spec process.Spec, c Paths) (_ process.Spec, err error) {
	hold := &holds{box: s}
	defer func() {
		if err != nil {
			hold.release()
		}
	}()
	twin := s.twinOf(c, spec.Env)
	program, err := twin.locate(spec)
	if err != nil && api.AsError(err).Code == api.CodeAgentMissing && c.wasSetUp() && len(spec.Argv) > 0 {
		program, err = spec.Argv[0], nil // The setup may have installed it in the home.
	}
	if err != nil {
		return spec, err
	}
	enter, err := c.enter(&spec, hold)
	if err != nil {
		return spec, err
	}
	argv, err := s.layered(c, spec.Env, twin, hold)
	if err != nil {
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
	spec.Argv = slices.Concat(argv, []string{"--chdir", spec.Dir, "--"}, enter, []string{program}, spec.Argv[1:])
	spec.Dir, spec.Env, spec.After = "/", s.withVariables(env, c), hold.release
	return spec, nil
}

// layered returns the start of a command line for one run of a program.
func (s *Sandbox) layered(c Paths, env []string, twin *twin, hold *holds) ([]string, error) {
	for _, dir := range c.Reserved {
		if !c.ReadOnly {
			hold.reserve(realPath(c.Workspace), realPath(dir), false)
		}
	}
	v, err := s.view(c, env)
	if err != nil {
		return nil, err
	}
	if twin != nil {
		twin.enter(v, hold)
	}
	v.fit(s.overlays())
	v.prune()
	layers, err := s.addLayers(v, c, hold)
	if err != nil {
		return nil, fmt.Errorf("prepare the sandbox's home: %w", err)
	}
	if twin != nil {
		twin.mirror(v, hold)
	}
	argv, err := s.command(v)
	return append(s.mounter(layers), argv...), err
}
