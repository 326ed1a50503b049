// Package config finds Baton's places (the home and the project), reads their
// settings, and keeps the list of projects that the user trusts.
//
// Settings come, strongest first, from BATON_* variables, the project's
// .baton/config.yaml, the home's config.yaml and the defaults. Each source is
// checked on its own, so that an error can name its line, and viper then lays
// them over one another.
package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/baton/baton/api"
)

// Home is where Baton keeps one user's files. Both paths are absolute, and
// they are the same directory when BATON_HOME is set.
type Home struct {
	ConfigDir string // what the user writes
	DataDir   string // what Baton writes
}

// FindHome returns the home that the environment names, and creates it if it
// is missing. Only its owner may enter a new home, since transcripts hold
// whatever agents have read. A home of a newer format is refused untouched.
func FindHome() (Home, error) {
	home, err := locateHome()
	if err != nil {
		return Home{}, api.Errorf(api.CodeBadArgument, "cannot tell where Baton's home is: %v; set BATON_HOME to a directory", err)
	}
	if err := home.checkFormat(); err != nil {
		return Home{}, err
	}
	for _, dir := range []string{home.ConfigDir, home.trusted()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return Home{}, api.Errorf(api.CodeBadArgument, "cannot create Baton's home: %v; set BATON_HOME to a directory that you can write to", err)
		}
	}
	return home, nil
}

func locateHome() (Home, error) {
	if dir := os.Getenv("BATON_HOME"); dir != "" {
		dir, err := expandTilde(dir)
		if err != nil {
			return Home{}, err
		}
		dir, err = filepath.Abs(dir)
		return Home{ConfigDir: dir, DataDir: dir}, err
	}
	configDir, err := xdgDir("XDG_CONFIG_HOME", "~/.config")
	if err != nil {
		return Home{}, err
	}
	dataDir, err := xdgDir("XDG_DATA_HOME", "~/.local/share")
	return Home{ConfigDir: configDir, DataDir: dataDir}, err
}

// xdgDir returns Baton's part of an XDG base directory. The specification says
// to ignore a variable that holds a relative path.
func xdgDir(variable, fallback string) (string, error) {
	base := os.Getenv(variable)
	if !filepath.IsAbs(base) {
		base = fallback
	}
	base, err := expandTilde(base)
	return filepath.Join(base, "baton"), err
}

// expandTilde does for a leading ~ what a shell would have done.
func expandTilde(path string) (string, error) {
	first, rest, _ := strings.Cut(path, "/")
	if !strings.HasPrefix(first, "~") {
		return path, nil
	}
	if first != "~" {
		return "", fmt.Errorf("%q is not expanded, only ~ alone is", first)
	}
	dir, err := os.UserHomeDir()
	return filepath.Join(dir, rest), err
}

// ConfigFile returns the path of the machine's settings file.
func (h Home) ConfigFile() string { return filepath.Join(h.ConfigDir, fileName) }

// Roles returns the directory of the user's own roles.
func (h Home) Roles() string { return filepath.Join(h.ConfigDir, "roles") }

// Blobs returns the default directory of the store; see [Settings.StoreDir].
func (h Home) Blobs() string { return filepath.Join(h.DataDir, "blobs") }

// Kept returns the directory in which a user gets the files that tasks made and no branch has.
func (h Home) Kept() string { return filepath.Join(h.DataDir, "kept") }

// Worktrees returns the directory of the tasks' worktrees.
func (h Home) Worktrees() string { return filepath.Join(h.DataDir, "worktrees") }

// Scratch returns the directory of the files that running turns need.
func (h Home) Scratch() string { return filepath.Join(h.DataDir, "scratch") }

// SetupCache holds what workspace.setup has made, for other worktrees.
func (h Home) SetupCache() string { return filepath.Join(h.DataDir, "setup-cache") }

// Clones returns the directory of the repositories that the worker has fetched.
func (h Home) Clones() string { return filepath.Join(h.DataDir, "clones") }

// Logs returns the directory of the engine's logs.
func (h Home) Logs() string { return filepath.Join(h.DataDir, "logs") }

// Engine returns the directory of the embedded engine's database and state.
func (h Home) Engine() string { return filepath.Join(h.DataDir, "engine") }

// Key returns the path of the key that admits callers to the embedded engine.
func (h Home) Key() string { return filepath.Join(h.Engine(), "key.pem") }

// trusted returns the directory of trust records. FindHome always creates it,
// so it also tells a home from a project's .baton directory.
func (h Home) trusted() string { return filepath.Join(h.DataDir, "trusted") }
