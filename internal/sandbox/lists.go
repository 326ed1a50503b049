package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/samber/lo"

	"github.com/baton/baton/internal/process"
)

// inHome are the best known credentials there.
var inHome = []string{
	".ssh", ".gnupg", ".netrc", ".git-credentials", ".aws", ".azure", ".docker", ".kube", ".pypirc", ".cargo/credentials.toml",
	".config/gh", ".config/glab-cli", ".config/gcloud", ".config/git/credentials", "Library/Keychains",
}

// Lists returns the nearest thing to c for a sandbox that can only allow and deny real paths. It
// cannot put a private home in the place of the user's, so it hides the credentials that are known.
func (s Settings) Lists(environ []string, c Paths) (writable, readable, hidden []string) {
	writable, readable = slices.Clone(s.Writable), slices.Concat(s.Readable, c.Readable)
	for _, b := range append(c.Binds, Bind{From: c.Workspace, Writable: !c.ReadOnly}) {
		if b.Writable {
			writable = append(writable, b.From)
		} else {
			readable = append(readable, b.From, b.At) // With nothing mounted there, its own files lead to From.
		}
	}
	hidden = slices.Concat(s.Hidden, c.Hidden, namedCredentials(environ))
	for _, name := range inHome {
		hidden = append(hidden, filepath.Join(process.Getenv(environ, "HOME"), name))
	}
	hidden, writable = resolved(hidden), resolved(append(writable, c.Writable...))
	readable = lo.Without(append(resolved(readable), c.Reserved...), hidden...)
	// Neither CLI shows or hides a path in one that it has hidden.
	hidden = lo.Uniq(lo.FlatMap(hidden, func(path string, _ int) []string { return allBut(slices.Concat(writable, readable), path) }))
	return writable, readable, lo.Reject(hidden, func(path string, _ int) bool {
		return slices.ContainsFunc(hidden, func(dir string) bool { return below(dir, path) })
	})
}

// allBut returns the fewest paths that cover all of path but what is shown.
func allBut(shown []string, path string) (paths []string) {
	if !slices.ContainsFunc(shown, func(inner string) bool { return below(path, inner) }) {
		return []string{path}
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if inner := filepath.Join(path, entry.Name()); entry.Type() != os.ModeSymlink && !slices.Contains(shown, inner) {
			paths = append(paths, allBut(shown, inner)...)
		}
	}
	return paths
}

// resolved returns the real paths of those that exist.
func resolved(paths []string) []string {
	return lo.Uniq(lo.FilterMap(paths, func(path string, _ int) (string, bool) {
		_, err := os.Stat(path)
		return realPath(path), err == nil && filepath.IsAbs(path)
	}))
}
