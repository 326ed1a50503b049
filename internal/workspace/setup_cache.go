package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/internal/setupcache"
)

// Caching says what of a setup's work other worktrees may have.
type Caching struct {
	Cache setupcache.Cache
	// Paths are the patterns of workspace.cache. Without any, nothing is cached.
	Paths []string
	// Identity stands for what decides the setup's result, beside the worktree's files.
	Identity string
	// Home is where the sandbox has what the setup writes in its home, if anywhere.
	Home string
}

// A firstSetup is the setup of a new worktree, from its copies to its end.
type firstSetup struct {
	*Tree
	Setup
	in     inputs
	copied []string
}

func (s firstSetup) place() setupcache.Place {
	return setupcache.Place{setupcache.Worktree: s.top, setupcache.Home: s.Home}
}

func (s firstSetup) fits(m setupcache.Manifest) bool { return m.Digest == s.in.digest(m.Read) }

// throughCache takes from the cache what it has, runs the setup unless that was all, and
// fills the cache if it may. A cancel of ctx cuts short only waiting and copying.
func (s firstSetup) throughCache(ctx, steady context.Context) (r setupRecord, warnings []string, err error) {
	copies := s.digestCopies(s.copied)
	key := fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", []string{
		s.ws.Repo, s.ws.Subdir, s.Identity, strings.Join(s.Paths, "\x00"), copies, s.in.digest(s.in.named(s.ws.Subdir, s.Words)),
	})))
	fills := false
	entry, found := s.Cache.Find(key, s.fits)
	if !found {
		fills = s.usersOwn(steady)
		done := sync.OnceFunc(s.Cache.Claim(ctx, key, fills, func() { s.Note("Waiting for the same setup in another worktree.") }))
		defer done()
		if entry, found = s.Cache.Find(key, s.fits); found {
			done()
		}
	}
	// An attempt that was killed may have left a part of a copy.
	if err := removeAll(s.Home); err != nil {
		return r, nil, err
	}
	if found && lo.EveryBy(entry.Roots[setupcache.Worktree], s.vacant) {
		if served, err := s.fromEntry(ctx, steady, entry); served || err != nil {
			return lo.Ternary(entry.Whole, setupRecord{Read: entry.Read, Made: entry.Roots[setupcache.Worktree]}, r), nil, err
		}
		_, found = s.Cache.Find(key, s.fits)
		fills = !found && s.usersOwn(steady)
	}

	read, err := s.watch(s.in, s.Run)
	if err != nil {
		return r, nil, err
	}
	cached, rest, err := s.made(steady)
	if err != nil {
		return r, nil, err
	}
	if len(cached) == 0 {
		return r, []string{"workspace.setup made nothing that workspace.cache names, so it runs in every worktree"}, nil
	}
	if s.digestCopies(s.copied) != copies {
		rest = append(rest, s.copied...)
	}
	if len(rest) == 0 {
		r = setupRecord{Read: read, Made: cached}
	} else {
		s.Note("workspace.setup runs in every worktree, because it also makes files that workspace.cache does not name: " + some(rest))
	}
	if _, found := s.Cache.Find(key, s.fits); fills && !found {
		if err := s.keep(ctx, key, r, cached); err != nil {
			warnings = append(warnings, fmt.Sprintf("what workspace.setup made was not cached: %v", err))
		}
	}
	return r, warnings, nil
}

// fromEntry reports whether the worktree could be made ready with an entry's help. If not, it is as before.
func (s firstSetup) fromEntry(ctx, steady context.Context, entry setupcache.Entry) (served bool, err error) {
	began := time.Now()
	if err = entry.CopyTo(ctx, s.place()); err == nil {
		s.Note(fmt.Sprintf("Copied %s from the setup cache in %s.", some(entry.Roots[setupcache.Worktree]), time.Since(began).Round(time.Millisecond)))
		if !entry.Whole {
			err = s.Run() // which need not be fit to find its work half done
		}
	}
	if err == nil || ctx.Err() != nil {
		return err == nil, err
	}
	s.Note("The setup starts afresh, without the cache.")
	if err := cmp.Or(s.hold(steady, false, func() error { return s.undoSetup(steady) }), removeAll(s.Home)); err != nil {
		return false, err
	}
	_, _, err = s.beginSetup(steady, s.Setup)
	return false, err
}

func (s firstSetup) keep(ctx context.Context, key string, r setupRecord, cached []string) error {
	// An overlay's work directory is of use only while it is mounted.
	layers, _ := readNames(s.Home)
	layers = slices.DeleteFunc(layers, func(name string) bool { return strings.HasSuffix(name, ".work") })
	return s.Cache.Keep(ctx, key, setupcache.Manifest{
		Read: r.Read, Digest: s.in.digest(r.Read), Whole: r.whole(),
		Roots: map[setupcache.Site][]string{setupcache.Worktree: cached, setupcache.Home: layers},
	}, s.place(), s.free(s.top))
}

// made sorts what is on no branch and is no copy by whether workspace.cache names it.
func (s firstSetup) made(ctx context.Context) (cached, rest []string, err error) {
	copied := newPathSet(s.copied)
	// The setup may have staged or committed its files.
	if err := s.hold(ctx, false, func() error { return s.rewind(ctx) }); err != nil {
		return nil, nil, err
	}
	pending, err := s.untracked(ctx)
	for len(pending) > 0 {
		p := pending[0]
		switch pending = pending[1:]; {
		case copied[p], path.Base(p) == "__pycache__":
		case s.caches(s.ws.Subdir, p):
			cached = append(cached, p)
		case !isDir(filepath.Join(s.top, p)):
			rest = append(rest, p)
		default:
			entries, _ := os.ReadDir(filepath.Join(s.top, p))
			if len(entries) == 0 {
				rest = append(rest, p)
			}
			for _, entry := range entries {
				pending = append(pending, p+"/"+entry.Name())
			}
		}
	}
	return cached, rest, err
}

// caches reports whether a pattern matches p or a directory above it. As in .gitignore, a
// pattern without a slash matches at any depth.
func (c Caching) caches(subdir, p string) bool {
	for ; p != "."; p = path.Dir(p) {
		below, inProject := strings.CutPrefix(p, strings.TrimPrefix(subdir+"/", "/"))
		for _, pattern := range c.Paths {
			pattern = strings.TrimPrefix(path.Clean(pattern), "**/")
			anywhere, _ := path.Match(pattern, path.Base(p))
			if there, _ := path.Match(pattern, below); anywhere || there && inProject {
				return true
			}
		}
	}
	return false
}

// untracked returns the files and whole directories that the index lacks, ignored or not, in submodules too.
func (c checkout) untracked(ctx context.Context) ([]string, error) {
	paths, err := c.git().records(ctx, "ls-files", "-z", "--others", "--directory")
	if err != nil {
		return nil, err
	}
	paths = lo.Map(paths, func(p string, _ int) string { return path.Join(c.prefix, p) })
	modules, err := c.modules(ctx)
	for _, m := range modules {
		if m.populated() && err == nil {
			var more []string
			more, err = m.untracked(ctx)
			paths = append(paths, more...)
		}
	}
	return paths, err
}
