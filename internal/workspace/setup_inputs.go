package workspace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/internal/setupcache"
)

// This file says which of a worktree's files decide what its setup makes.

// lockName matches the files that say what a package manager installs, and with which tools.
var lockName = oneOf(`*.lock *.lockb *.lockfile *-lock.json *-lock.yaml *.lock.json *.lock.hcl lockfile *.patch .tool-versions mise.toml .mise.toml
	package.json npm-shrinkwrap.json pnpm-workspace.yaml .pnpmfile.* .npmrc .yarnrc .yarnrc.yml bunfig.toml deno.json .nvmrc .node-version
	pyproject.toml setup.py setup.cfg *requirements*.txt *requirements*.in constraints*.txt pylock*.toml Pipfile uv.toml poetry.toml pip.conf
	environment.yml environment.yaml pixi.toml .python-version go.mod go.sum go.work go.work.sum Cargo.toml rust-toolchain rust-toolchain.toml
	Gemfile *.gemspec .ruby-version composer.json mix.exs pubspec.yaml Podfile Package.swift Package.resolved pom.xml *.gradle *.gradle.kts
	libs.versions.toml *.csproj Directory.Packages.props`)

func isLock(p string) bool {
	return !inFixtures(p) && (lockName(path.Base(p)) || path.Base(path.Dir(p)) == "requirements")
}

// everything stands for all of a worktree's files, in a list of those that a setup read.
const everything = "."

// inputs are the files of a worktree's index.
type inputs map[string]indexed

// digest stands for the lock files, the submodules, and the files that were read. Of a
// directory that was read it takes the names.
func (in inputs) digest(read []string) string {
	sum, set := sha256.New(), newPathSet(read)
	for _, p := range slices.Sorted(maps.Keys(in)) {
		switch e := in[p]; {
		case set[everything] || set[p] || e.Mode == gitlinkMode || isLock(p):
			fmt.Fprintf(sum, "%q %s %s %t\n", p, e.Mode, e.ID, e.skipped)
		case set.covers(p):
			fmt.Fprintf(sum, "%q\n", p)
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// named returns the files that a command names, such as its script.
func (in inputs) named(subdir string, words []string) []string {
	return lo.FilterMap(words, func(word string, _ int) (string, bool) {
		p := path.Join(subdir, word)
		return p, lo.HasKey(in, p)
	})
}

// watch returns the files that are opened during run. A directory counts if something in it
// does, since a file that is added there would be opened too.
func (t *Tree) watch(in inputs, run func() error) (read []string, err error) {
	dirs := pathSet{".": true}
	for p := range in {
		dirs.addAbove(p)
	}
	stop := setupcache.Watch(t.top, lo.Keys(dirs))
	err = run()
	opened := stop()
	if opened == nil {
		return []string{everything}, err
	}
	read = lo.Filter(lo.Keys(opened), func(p string, _ int) bool { return lo.HasKey(in, p) && !isLock(p) })
	above := pathSet{}
	for _, p := range read {
		above.addAbove(p)
	}
	for dir := range above {
		if opened[dir] && !strings.HasPrefix(t.ws.Subdir+"/", dir+"/") {
			read = append(read, dir)
		}
	}
	slices.Sort(read)
	return read, err
}

// digestCopies stands for the files that workspace.copy gave the worktree.
func (t *Tree) digestCopies(copied []string) string {
	sum := sha256.New()
	for _, p := range slices.Sorted(slices.Values(copied)) {
		fmt.Fprintf(sum, "\n%q %q\n", p, linkTarget(filepath.Join(t.top, p)))
		if file, err := openFile(filepath.Join(t.top, p)); err == nil {
			_, _ = io.Copy(sum, file) // What cannot be read here, the setup cannot read either.
			_ = file.Close()
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// usersOwn reports whether the worktree is new, and at a commit that one of the user's branches has.
func (t *Tree) usersOwn(ctx context.Context) bool {
	head := readLine(t.note(setupBegunNote))
	others, err := repository(t.ws.Repo).output(ctx, "rev-list", "--max-count=1", head,
		"--not", "--exclude=baton[/-]*", "--branches", "--exclude=*/baton[/-]*", "--remotes", "--")
	return err == nil && others == "" && exists(t.note(unusedNote))
}
