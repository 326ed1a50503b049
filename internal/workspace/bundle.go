package workspace

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// A BundleStore keeps git bundles, each under the commit that it brings.
type BundleStore interface {
	Has(ctx context.Context, commit string) (bool, error)
	Put(ctx context.Context, commit string, from *os.File) error
	Get(ctx context.Context, commit string, to *os.File) (found bool, err error)
}

// A Relay passes commits between one repository and others that share only a store
// and an upstream with it. Each prerequisite of a bundle is itself in the store or
// upstream, so a commit's ID is all that a receiver needs. It moves no ref, and
// returns the store's errors as they are.
type Relay struct {
	Repo    string
	Bundles BundleStore
	// Fetch, unless it is nil, brings the upstream's latest history into Repo.
	Fetch func(context.Context) error

	unpacking []string // the commits whose bundles wait for a prerequisite
}

// Send stores a commit, less the history of bases, which any receiver must be able to get.
func (r Relay) Send(ctx context.Context, commit string, bases []string) error {
	if slices.Contains(bases, commit) {
		return nil
	}
	// A bundle is never replaced: its receivers may be reading it.
	if has, err := r.Bundles.Has(ctx, commit); has || err != nil {
		return err
	}
	return withTempFile(func(file *os.File) error {
		if err := r.pack(ctx, file, commit, bases); err != nil {
			return err
		}
		return r.Bundles.Put(ctx, commit, file)
	})
}

// SendUnpushed stores what a commit has and the remote origin lacks.
func (r Relay) SendUnpushed(ctx context.Context, commit string) error {
	out, err := repository(r.Repo).output(ctx, "rev-list", "--boundary", commit, "--not", "--remotes=origin", "--")
	if out == "" {
		classify(&err)
		return err
	}
	return r.Send(ctx, commit, lo.FilterMap(strings.Fields(out), func(id string, _ int) (string, bool) { return strings.CutPrefix(id, "-") }))
}

// pack writes the header itself, because git bundle wants a ref, and would name as
// prerequisites whichever commits border on the new ones, stored or not.
func (r Relay) pack(ctx context.Context, file *os.File, commit string, bases []string) (err error) {
	defer classify(&err)
	header := "# v3 git bundle\n@object-format=" + lo.Ternary(len(commit) == 40, "sha1", "sha256") + "\n"
	revisions := commit + "\n"
	for _, base := range bases {
		header, revisions = header+"-"+base+"\n", revisions+"^"+base+"\n"
	}
	if _, err := file.WriteString(header + commit + " HEAD\n\n"); err != nil {
		return err
	}
	g := repository(r.Repo).input(revisions)
	g.to = file
	return g.run(ctx, "pack-objects", "--quiet", "--revs", "--thin", "--delta-base-offset", "--stdout")
}

// Receive gets those of commits that the repository lacks. It fails with not-found
// for one that is neither in the store nor upstream.
func (r Relay) Receive(ctx context.Context, commits ...string) error {
	lacking, err := r.lacking(ctx, commits)
	for i, commit := range lacking {
		// It may have come with an earlier one.
		if err == nil && (i == 0 || !History(r.Repo).Has(ctx, commit)) {
			err = r.receive(ctx, commit)
		}
	}
	return err
}

func (r Relay) receive(ctx context.Context, commit string) error {
	var stored bool
	failure := withTempFile(func(file *os.File) (err error) {
		// Bundles need each other if a commit of the upstream was stored after one that
		// builds on it. The upstream breaks the circle.
		if slices.Contains(r.unpacking, commit) {
			return nil
		}
		if stored, err = r.Bundles.Get(ctx, commit, file); !stored {
			return err
		}
		r.unpacking = append(slices.Clip(r.unpacking), commit)
		return r.unpack(ctx, file)
	})
	if stored && failure == nil || failure != nil && api.AsError(failure).Code != api.CodeNotFound {
		return failure
	}
	if r.Fetch != nil {
		if err := r.Fetch(ctx); err != nil {
			return err
		}
	}
	switch {
	case History(r.Repo).Has(ctx, commit):
		return nil
	case failure != nil:
		return failure
	}
	return api.Errorf(api.CodeNotFound, "commit %.12s is neither in the store nor in the project's history; push a branch that has it", commit)
}

func (r Relay) unpack(ctx context.Context, file *os.File) error {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	var needs []string
	bundle := bufio.NewReader(file)
	for line := ""; line != "\n"; {
		var err error
		if line, err = bundle.ReadString('\n'); err != nil {
			return api.Errorf(api.CodeWorkspaceError, "a bundle in the store is damaged: %v", err)
		}
		if id, ok := strings.CutPrefix(line, "-"); ok {
			needs = append(needs, strings.TrimSpace(id))
		}
	}
	if err := r.Receive(ctx, needs...); err != nil {
		return err
	}
	// A pack appears whole, so a repository that has a commit has all that it needs.
	g := repository(r.Repo)
	g.from = bundle
	err := g.run(ctx, "index-pack", "--stdin", "--fix-thin")
	classify(&err)
	return err
}

func (r Relay) lacking(ctx context.Context, commits []string) (lacking []string, err error) {
	defer classify(&err)
	if commits = lo.Uniq(lo.Compact(commits)); len(commits) == 0 {
		return nil, nil
	}
	if i := slices.IndexFunc(commits, func(id string) bool { return !objectID.MatchString(id) }); i >= 0 {
		return nil, fmt.Errorf("%.100q is not a full commit ID", commits[i])
	}
	out, err := repository(r.Repo).input(strings.Join(commits, "\n")+"\n").output(ctx, "cat-file", "--batch-check")
	return lo.FilterMap(strings.Split(out, "\n"), func(line string, _ int) (string, bool) { return strings.CutSuffix(line, " missing") }), err
}

// Compact joins a repository's packs once there are many: each bundle leaves one. It
// drops no object, so git may be at work there meanwhile.
func Compact(ctx context.Context, repo string) error {
	const many = 100
	if packs, _ := filepath.Glob(filepath.Join(repo, "objects", "pack", "*.pack")); len(packs) < many {
		return nil
	}
	return repository(repo).run(ctx, "repack", "--quiet", "-d", "--geometric=2", "--no-write-bitmap-index")
}

// withTempFile gives f a file that has no name, and so cannot be left behind.
func withTempFile(f func(*os.File) error) error {
	file, err := os.CreateTemp("", "baton-bundle")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	return f(file)
}
