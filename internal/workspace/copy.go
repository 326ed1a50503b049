package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// copyIn copies the project's untracked files that match patterns, and returns
// their paths below the top. It replaces nothing and writes through no link.
func (t *Tree) copyIn(ctx context.Context, project string, patterns []string) (copied, warnings []string, err error) {
	var files []string
	for _, pattern := range patterns {
		glob := ":(glob)" + path.Clean(pattern)
		found, err := git{dir: project}.globbing().records(ctx, "ls-files", "-z", "--others", "--", glob, glob+"/**")
		if err != nil {
			return nil, nil, err
		}
		if len(found) == 0 {
			warnings = append(warnings, fmt.Sprintf("workspace.copy: %q matches no untracked file in %s, so nothing was copied for it", pattern, project))
		}
		files = append(files, found...)
	}
	modules, err := t.modules(ctx)
	if err != nil {
		return nil, nil, err
	}
	root, err := os.OpenRoot(t.top)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()

	inModule := newPathSet(lo.Map(modules, func(m module, _ int) string { return m.path })).covers
	// Links come last, when what they lead to is there.
	links, others := lo.FilterReject(lo.Uniq(files), func(file string, _ int) bool { return linkTarget(filepath.Join(project, file)) != "" })
	var taken, odd []string
	for _, file := range slices.Concat(others, links) {
		to := path.Join(t.ws.Subdir, file)
		if inModule(to) || !t.vacant(to) {
			taken = append(taken, file)
			continue
		}
		switch err := copyFile(root, filepath.Join(project, file), to); {
		case errors.Is(err, errNotAFile):
			odd = append(odd, file)
		case err != nil:
			return nil, nil, api.Errorf(api.CodeSetupFailed, "workspace.copy cannot copy %q: %v; mend that, and then `baton retry`", file, err)
		default:
			copied = append(copied, to)
		}
	}
	if len(taken) > 0 {
		warnings = append(warnings, "workspace.copy left these out, because the task's branch has a file, a link or a submodule in their way: "+some(taken))
	}
	if len(odd) > 0 {
		warnings = append(warnings, "workspace.copy left these out, because each is a repository, or a link that leads to no file: "+some(odd))
	}
	return copied, warnings, nil
}

// vacant is unoccupied, for a path that is also no part of a repository.
func (t *Tree) vacant(p string) bool {
	return t.unoccupied(p) && !slices.Contains(strings.Split(strings.ToLower(p), "/"), ".git")
}

// unoccupied reports whether nothing is at p, and only real directories are above it.
func (t *Tree) unoccupied(p string) bool {
	dir := p
	for dir != "." && !exists(filepath.Join(t.top, dir)) {
		dir = path.Dir(dir)
	}
	return dir != p && t.hasDir(dir)
}

func linkTarget(path string) string {
	target, _ := os.Readlink(path)
	return target
}

var errNotAFile = errors.New("not a regular file")

// copyFile keeps a link that works within root, and otherwise copies what it leads to.
func copyFile(root *os.Root, from, to string) error {
	if err := root.MkdirAll(path.Dir(to), 0o777); err != nil {
		return err
	}
	if target := linkTarget(from); target != "" && !path.IsAbs(target) {
		if _, err := root.Stat(path.Dir(to) + "/" + target); err == nil {
			return root.Symlink(target, to)
		}
	}
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return errNotAFile
	} else if err != nil {
		return err
	}
	in, err := openFile(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := root.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return cmp.Or(err, out.Close())
}
