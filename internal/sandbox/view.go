package sandbox

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/process"
)

// An access is what a program may do with a path. Of two for the same path, the
// later in this list holds.
type access int

const (
	away      access = iota // empty and read-only
	reachable               // readable, if it is only concealed: by what is away, temporary or homely
	installed               // like reachable, and what is written goes to a layer
	cache                   // like installed, wherever it is; without overlays it starts empty
	temporary               // empty and writable
	homely                  // like temporary, but on disk, in a layer
	hidden                  // like away, but nothing in it is reachable
	private                 // like temporary, but nothing in it is reachable
	readable
	draft // like readable, and what is written goes to a layer
	writable
	replaced // by a text
	secret   // hidden, whatever else is said
)

func (a access) conceals() bool { return a == away || a == temporary || a == homely }

func (a access) sealed() bool { return a == away || a == hidden || a == secret }

// empty reports whether none of the machine's files are shown.
func (a access) empty() bool { return a.conceals() || a.sealed() || a == private }

type mount struct {
	access
	source string // what is shown, unless it is the path itself
	file   bool
	// text is the content of what is replaced, and same is set if the real file has no other.
	text []byte
	same bool
	// shared is set for a layer in which a check sees what the agent has written.
	shared bool
	// layer is set, once the view is complete, if writes go to one.
	layer *layer
}

// A view is the file system as a program sees it, by real path.
type view struct {
	mounts map[string]mount
	links  []string // symbolic links on the way to what is mounted
	// tainted are the directories in which an agent may have made a link.
	tainted []string
	home    string
}

// view returns what a program with this environment is to see.
func (s *Sandbox) view(c Paths, env []string) (*view, error) {
	v := &view{mounts: map[string]mount{"/": {access: readable}}, home: realPath(process.Getenv(s.Environ, "HOME"))}
	open := slices.Concat(s.Writable, c.Writable)
	for _, path := range append(open, c.Workspace) {
		if path != "" {
			v.tainted = append(v.tainted, realPath(path))
		}
	}
	relied := slices.Concat(open, lo.Ternary(c.ReadOnly, nil, c.Reserved))
	for _, b := range c.Binds {
		relied = append(relied, b.From, b.At)
	}
	for _, path := range relied {
		if link := v.taintedLink(path); link != "" {
			return nil, api.Errorf(api.CodeNoSandbox, "%s is a symbolic link that an agent could change, so the sandbox cannot rely on it; put a directory in its place", link)
		}
	}
	for _, path := range slices.Concat(open, c.Private) {
		if _, missing := os.Stat(path); missing != nil {
			if err := os.MkdirAll(path, 0o700); err != nil {
				return nil, api.Errorf(api.CodeNoSandbox, "the sandbox needs a directory that cannot be made: %v; create it, or correct sandbox_writable", err)
			}
		}
	}

	v.conceal(s.Environ, slices.Concat(open, s.Readable, []string{c.Workspace}))
	v.add(away, c.Checkout)
	s.showTools(v, c, env)
	v.add(hidden, lo.Reject(c.Hidden, func(path string, _ int) bool { return below(realPath(path), v.home+"/") })...) // The home is empty anyway.
	v.add(private, c.Private...)
	v.add(readable, slices.Concat(s.Readable, c.Readable, c.Reserved)...)
	v.add(writable, open...)
	v.add(lo.Ternary(c.ReadOnly, draft, writable), c.Workspace)
	for _, b := range c.Binds {
		if info, err := os.Stat(b.From); err == nil {
			at, links := resolve(b.At)
			v.mounts[at] = mount{access: lo.Ternary(b.Writable, writable, readable), source: b.From, file: !info.IsDir()}
			v.links = append(v.links, links...)
		}
	}
	if c.Serve != nil {
		v.put("/etc/resolv.conf", mount{access: replaced, text: []byte(resolverFile)})
	}
	v.add(secret, s.Hidden...)
	if !hasHome(s.Environ) {
		v.mounts[spareHome] = mount{access: homely}
	}
	return v, nil
}

// spareHome is for the programs of an account that has none.
const spareHome = Own + "/home"

func hasHome(env []string) bool {
	home := process.Getenv(env, "HOME")
	return isDir(home) && realPath(home) != "/"
}

func (v *view) add(a access, paths ...string) {
	for _, path := range paths {
		// Nothing is shown because an agent's link points at it.
		if filepath.IsAbs(path) && (a.empty() || v.taintedLink(path) == "") {
			v.put(path, mount{access: a})
		}
	}
}

func (v *view) put(path string, m mount) {
	path, links := resolve(path)
	info, err := os.Stat(path)
	if err != nil || path == "/" {
		return
	}
	if m.file = !info.IsDir(); m.file && m.access <= cache && m.access != away {
		m.access = reachable
	}
	if m.access >= v.mounts[path].access {
		v.mounts[path] = m
	}
	v.links = append(v.links, links...)
}

// concealed reports whether a real path is in a place from which only toolchains are shown.
func (v *view) concealed(path string) bool {
	_, m := v.at(path)
	return m.conceals()
}

// trusted reports whether no agent can have written a path, or a link on the way to it.
func (v *view) trusted(path string) bool {
	resolved, links := resolve(path)
	return !v.isTainted(resolved) && !slices.ContainsFunc(links, v.isTainted)
}

func (v *view) isTainted(path string) bool {
	return slices.ContainsFunc(v.tainted, func(dir string) bool {
		// The dotfiles of a home that is written in are concealed.
		return below(dir, path+"/") && (dir != v.home || !strings.HasPrefix(path, dir+"/."))
	})
}

func (v *view) taintedLink(path string) string {
	_, links := resolve(path)
	return lo.FindOrElse(links, "", v.isTainted)
}

// at returns the mount that decides what a path shows, and around that which holds it.
func (v *view) at(path string) (string, mount) {
	for {
		if m, ok := v.mounts[path]; ok || !filepath.IsAbs(path) {
			return path, m
		}
		path = filepath.Dir(path)
	}
}

func (v *view) around(path string) (string, mount) { return v.at(filepath.Dir(path)) }

// paths returns those that are mounted on, each directory before what is in it.
func (v *view) paths() []string { return slices.Sorted(maps.Keys(v.mounts))[1:] }

// prune leaves out the mounts that another forbids, and then those that change nothing.
func (v *view) prune() {
	for _, needless := range []func(string, mount, mount) bool{v.overruled, v.redundant} {
		for _, path := range v.paths() {
			if _, outer := v.around(path); v.mounts[path].source == "" && needless(path, v.mounts[path], outer) {
				delete(v.mounts, path)
			}
		}
	}
}

func (v *view) overruled(_ string, m, outer mount) bool {
	switch m.access {
	case reachable, installed:
		return !outer.conceals()
	case cache:
		return !outer.conceals() && outer.access != readable && outer.access != reachable
	case replaced:
		return !outer.conceals() && (outer.empty() || m.same)
	case homely:
		return outer.access == homely || outer.empty() && !outer.conceals()
	default:
		return false
	}
}

func (v *view) redundant(path string, m, outer mount) bool {
	switch {
	case m.access == readable:
		return (outer.access == readable || outer.access == reachable) && outer.source == ""
	case m.sealed() && outer.access == homely:
		// A program is to add nothing above its workspace, where tools look for settings.
		return m.access == away || !lo.SomeBy(lo.Keys(v.mounts), func(inner string) bool { return below(path, inner) })
	case m.sealed():
		return outer.empty() && outer.access != temporary
	default:
		return false
	}
}

// from returns the machine's file that a mount at top shows at path.
func (m mount) from(top, path string) string {
	return filepath.Join(cmp.Or(m.source, top), strings.TrimPrefix(path, top))
}
