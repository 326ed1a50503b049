package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/baton/baton/internal/sandbox"
)

// SandboxPaths returns the worktree as a confined program is to have it. It can write the
// files, and nothing by which git finds a repository or its configuration.
func (t *Tree) SandboxPaths(ctx context.Context, project string) (paths sandbox.Paths, err error) {
	defer classify(&err)
	paths = sandbox.Paths{Workspace: t.top, Readable: []string{t.ws.Repo, strings.TrimSuffix(project, "/"+t.ws.Subdir)}}
	if filepath.Base(t.ws.Repo) == ".git" {
		paths.Readable = append(paths.Readable, filepath.Dir(t.ws.Repo))
	}
	paths.GitConfigs = []string{filepath.Join(t.ws.Repo, "config"), filepath.Join(t.ws.Repo, "config.worktree")}
	_ = filepath.WalkDir(filepath.Join(t.ws.Repo, "modules"), func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Name() == "config" && !d.IsDir() {
			paths.GitConfigs = append(paths.GitConfigs, path)
		} else if err == nil && d.Name() == "objects" && exists(filepath.Join(path, "..", "HEAD")) {
			return fs.SkipDir
		}
		return nil
	})
	paths.Readable = append(paths.Readable, alternates(t.ws.Repo)...)
	return paths, t.guard(ctx, &paths)
}

func alternates(repo string) []string {
	return strings.Split(readLine(filepath.Join(repo, "objects", "info", "alternates")), "\n")
}

// guard keeps a program from putting a repository of its own where the index has a
// gitlink. Git would run in it, and run whatever its configuration names.
func (c checkout) guard(ctx context.Context, paths *sandbox.Paths) error {
	paths.Readable = append(paths.Readable, filepath.Join(c.top, ".git"))
	dirs, err := c.git().gitlinks(ctx)
	if err != nil || len(dirs) == 0 {
		return err
	}
	modules, err := c.modules(ctx)
	if err != nil {
		return err
	}
	whole := map[string]bool{}
	for _, m := range modules {
		if whole[m.path] = m.populated(); !whole[m.path] {
			continue
		}
		if err := m.link(); err != nil {
			return err
		}
		paths.Readable = append(paths.Readable, alternates(m.gitDir)...)
		if err := m.guard(ctx, paths); err != nil {
			return err
		}
	}
	for _, dir := range dirs {
		if !whole[dir] { // Nothing written there could be saved.
			c.mkdir(dir)
			paths.Reserved = append(paths.Reserved, filepath.Join(c.top, dir))
		}
	}
	return nil
}

// gitlinks returns the paths at which the index has one.
func (g git) gitlinks(ctx context.Context) (dirs []string, err error) {
	records, err := g.records(ctx, "ls-files", "-z", "--stage")
	for _, record := range records {
		if info, dir, _ := strings.Cut(record, "\t"); strings.HasPrefix(info, gitlinkMode) {
			dirs = append(dirs, dir)
		}
	}
	return dirs, err
}

// mkdir makes a directory of the checkout, if it can without following a link out of it.
func (c checkout) mkdir(dir string) {
	if root, err := os.OpenRoot(c.top); err == nil {
		_, _ = root.MkdirAll(filepath.Clean(dir), 0o777), root.Close()
	}
}
