package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/toolchain"
)

// A twin is a workspace that is shown at the checkout's path too, so that an absolute path
// in an editable install, a script or the PATH leads to the task's files. Both paths are real.
type twin struct {
	workspace, checkout string
	// environments are the checkout's directories of packages that the user has activated,
	// and that the workspace has none of its own for.
	environments []string
	// kept are the checkout's own paths that stay.
	kept []string
}

// twinOf returns nil if there is no checkout, or if its path leads to more than the project.
func (s *Sandbox) twinOf(c Paths, env []string) *twin {
	t := &twin{workspace: realPath(c.Workspace), checkout: realPath(c.Checkout)}
	home := realPath(process.Getenv(s.Environ, "HOME"))
	if !isDir(c.Checkout) || below(t.checkout, t.workspace+"/") || below(t.checkout, home+"/") {
		return nil
	}
	for _, path := range slices.Concat(s.Readable, s.Writable, c.Readable, c.Writable) {
		if _, err := os.Stat(path); err == nil && below(t.checkout, realPath(path)) {
			t.kept = append(t.kept, realPath(path))
		}
	}
	for _, bin := range filepath.SplitList(process.Getenv(env, "PATH")) {
		dir := toolchain.Environment(realPath(bin))
		if own, _ := os.ReadDir(t.inWorkspace(dir)); c.Tenant != Setup && below(t.checkout, dir) && len(own) == 0 {
			t.environments = append(t.environments, dir)
		}
	}
	return t
}

func (t *twin) inWorkspace(path string) string { return moved(path, t.checkout, t.workspace) }
func (t *twin) inCheckout(path string) string  { return moved(path, t.workspace, t.checkout) }

// onHost returns where the machine has what a program finds at path.
func (t *twin) onHost(path string) string {
	if t == nil || !filepath.IsAbs(path) {
		return path
	}
	// The last link may be one that leads out of an environment.
	resolved := filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
	holds := func(dir string) bool { return below(dir, resolved+"/") }
	if !holds(t.checkout) || slices.ContainsFunc(slices.Concat(t.kept, t.environments), holds) {
		return path
	}
	return t.inWorkspace(resolved)
}

// locate is [process.Locate] as the program will see things.
func (t *twin) locate(spec process.Spec) (string, error) {
	if t != nil && len(spec.Argv) > 0 {
		path := lo.Map(filepath.SplitList(process.Getenv(spec.Env, "PATH")), func(dir string, _ int) string { return t.onHost(dir) })
		spec.Env = append(slices.Clip(spec.Env), "PATH="+strings.Join(path, ":"))
		program := spec.Argv[0]
		if strings.Contains(program, "/") && !filepath.IsAbs(program) {
			program = t.inCheckout(filepath.Join(realPath(spec.Dir), program))
		}
		spec.Argv = append([]string{t.onHost(program)}, spec.Argv[1:]...)
	}
	return process.Locate(spec)
}

// enter takes out of a view what it shows of the checkout by accident, and adds the environments.
func (t *twin) enter(v *view, hold *holds) {
	for _, path := range v.paths() {
		holds := func(dir string) bool { return below(dir, path+"/") }
		if below(t.checkout, path) && !slices.ContainsFunc(t.kept, holds) {
			delete(v.mounts, path)
		}
	}
	v.mounts[t.checkout] = mount{access: hidden, source: t.checkout} // until it is mirrored
	for _, dir := range t.environments {
		if at := t.inWorkspace(dir); hold.reserve(t.workspace, at, false) {
			v.mounts[at] = mount{access: installed, source: dir, shared: true}
		}
	}
}

// mirror gives the checkout's path every mount of the workspace. What is kept there needs
// something in the workspace to be mounted on.
func (t *twin) mirror(v *view, hold *holds) {
	var refused []string
	for _, path := range v.paths() {
		top, _ := v.around(path)
		if top == t.checkout && !hold.reserve(t.workspace, t.inWorkspace(path), v.mounts[path].file) {
			refused = append(refused, path)
		}
	}
	for _, path := range v.paths() {
		m, at := v.mounts[path], t.inCheckout(path)
		holds := func(dir string) bool { return below(dir, at+"/") }
		switch {
		case at == path && slices.ContainsFunc(refused, holds):
			delete(v.mounts, path)
		case at != path && !slices.ContainsFunc(lo.Without(t.kept, refused...), holds):
			if !m.empty() {
				m.source = m.from(path, path)
			}
			v.mounts[at] = m
		}
	}
}
