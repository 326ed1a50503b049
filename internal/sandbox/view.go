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
	reachable access = iota // readable, if all that covers it is a temporary directory
	overlaid                // writable, but what is written is dropped
	temporary               // empty and writable
	hidden                  // empty and read-only
	private                 // like temporary, but nothing in it is reachable
	readable
	writable
	replaced // by another file
	secret   // hidden, whatever else is said
)

func (a access) empty() bool {
	return a != reachable && a != overlaid && a != readable && a != writable
}

type mount struct {
	access
	source string // what is shown in place of the real one
}

// A view is the file system as a program sees it, by real path.
type view struct {
	mounts map[string]mount
	links  []string // symbolic links on the way to what is mounted
	// tainted are the directories in which an agent may have made a link.
	tainted  []string
	blank    string // an empty file
	overlays bool
}

func (s *Sandbox) view(c Paths, needed []string) (v *view, err error) {
	v = &view{mounts: map[string]mount{"/": {access: readable}}, overlays: s.overlays}
	if v.blank, err = s.standIn(nil); err != nil {
		return nil, err
	}
	open := slices.Concat(s.Writable, c.Writable)
	for _, path := range append(open, c.Workspace) {
		if path != "" {
			resolved, _ := resolve(path)
			v.tainted = append(v.tainted, resolved)
		}
	}
	needsGuard := c.Reserved
	if c.ReadOnly {
		needsGuard = nil
	}
	for _, path := range slices.Concat(open, needsGuard) {
		if link := v.taintedLink(path); link != "" {
			return nil, errTainted(link)
		}
	}
	for _, path := range slices.Concat(open, c.Private) {
		if _, missing := os.Stat(path); missing != nil {
			if err := os.MkdirAll(path, 0o700); err != nil {
				return nil, api.Errorf(api.CodeNoSandbox, "the sandbox needs a directory that cannot be made: %v; create it, or correct sandbox_writable", err)
			}
		}
	}

	v.add(reachable, slices.Concat(needs(s.Environ), needed, systemPaths)...)
	v.add(overlaid, caches(s.Environ)...)
	v.add(temporary, "/tmp", "/var/tmp", "/run", "/var/run", process.Getenv(s.Environ, "TMPDIR"))
	v.add(hidden, slices.Concat(credentials(s.Environ), c.Hidden)...)
	v.add(private, c.Private...)
	v.add(readable, slices.Concat(c.Readable, c.Reserved, []string{s.bwrap, c.Workspace})...)
	v.add(writable, open...)
	if !c.ReadOnly {
		v.add(writable, c.Workspace)
	}
	for _, path := range slices.Concat(userGitConfigs(s.Environ), c.GitConfigs) {
		if clean, changed := withoutCredentials(path); changed {
			source, err := s.standIn(clean)
			if err != nil {
				return nil, err
			}
			v.put(path, mount{replaced, source})
		}
	}
	for _, b := range c.Binds {
		if link := cmp.Or(v.taintedLink(b.From), v.taintedLink(b.At)); link != "" {
			return nil, errTainted(link)
		}
		if _, err := os.Stat(b.From); err == nil {
			at, links := resolve(b.At)
			v.mounts[at], v.links = mount{lo.Ternary(b.Writable, writable, readable), b.From}, append(v.links, links...)
		}
	}
	v.add(secret, s.Hidden...)
	return v, nil
}

func errTainted(link string) error {
	return api.Errorf(api.CodeNoSandbox, "%s is a symbolic link that an agent could change, so the sandbox cannot rely on it; put a directory in its place", link)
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
	if m.empty() && !info.IsDir() && m.source == "" {
		m.source = v.blank
	}
	if m.access >= v.mounts[path].access {
		v.mounts[path] = m
	}
	v.links = append(v.links, links...)
}

func (v *view) taintedLink(path string) string {
	_, links := resolve(path)
	for _, link := range links {
		if slices.ContainsFunc(v.tainted, func(dir string) bool { return strings.HasPrefix(link, dir+"/") }) {
			return link
		}
	}
	return ""
}

// around returns the nearest mount that holds path.
func (v *view) around(path string) (string, access) {
	for {
		path = filepath.Dir(path)
		if m, ok := v.mounts[path]; ok {
			return path, m.access
		}
	}
}

// flags returns bwrap's flags for the view, each directory before what is in it.
func (v *view) flags() (flags []string) {
	var seal []string
	for _, path := range slices.Sorted(maps.Keys(v.mounts))[1:] {
		m := v.mounts[path]
		top, outer := v.around(path)
		if bound := m.source != "" && !m.empty(); !bound && redundant(m.access, outer) {
			delete(v.mounts, path)
			continue
		}
		if outer == writable {
			// A directory that is mounted on cannot be renamed, to make way for another.
			parts := strings.Split(strings.TrimPrefix(path, top+"/"), "/")
			for _, part := range parts[:len(parts)-1] {
				from := filepath.Join(cmp.Or(v.mounts[top].source, top), part)
				top = filepath.Join(top, part)
				v.mounts[top] = mount{writable, from}
				flags = append(flags, "--bind", from, top)
			}
		}
		switch {
		case m.access == writable:
			flags = append(flags, "--bind", cmp.Or(m.source, path), path)
		case m.source != "":
			flags = append(flags, "--ro-bind", m.source, path)
		case m.access == overlaid && v.overlays:
			flags = append(flags, "--overlay-src", path, "--tmp-overlay", path)
		case m.access == overlaid:
			v.mounts[path] = mount{access: temporary}
			flags = append(flags, "--tmpfs", path)
		case !m.empty():
			flags = append(flags, "--ro-bind", path, path)
		case m.access == hidden || m.access == secret:
			seal = append(seal, "--remount-ro", path)
			fallthrough
		default:
			flags = append(flags, "--tmpfs", path)
		}
	}
	for _, link := range slices.Compact(slices.Sorted(slices.Values(v.links))) {
		if _, outer := v.around(link); outer.empty() {
			if target, err := os.Readlink(link); err == nil {
				flags = append(flags, "--symlink", target, link)
			}
		}
	}
	return append(flags, seal...)
}

// redundant reports whether a mount inside another is to be left out.
func redundant(inner, outer access) bool {
	switch inner {
	case reachable:
		return outer != temporary
	case overlaid:
		return outer != readable && outer != reachable && outer != temporary
	case readable:
		return outer == readable || outer == reachable
	case hidden, secret, replaced:
		return outer.empty() && outer != temporary
	default:
		return false
	}
}

// resolve returns the real path of a file that need not exist, and the symbolic
// links on the way to it.
func resolve(path string) (resolved string, links []string) {
	const maxLinks = 40
	resolved = "/"
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(resolved, name)
		target, err := os.Readlink(next)
		if err != nil || len(links) == maxLinks {
			resolved = next
			continue
		}
		if links, rest = append(links, next), target+"/"+rest; filepath.IsAbs(target) {
			resolved = "/"
		}
	}
	return resolved, links
}
