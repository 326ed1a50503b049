package config

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/decode"
)

const fileName = "config.yaml"

// isSettingsFile also accepts the names of formats that Baton does not read,
// so that such a file is reported and not silently left out.
func isSettingsFile(name string) bool {
	switch strings.ToLower(name) {
	case fileName, "config.yml", "config.json", "config.toml":
		return true
	}
	return false
}

// SettingsFile returns the path of the settings file in dir, under whichever
// accepted name it has, or "" if there is none.
func SettingsFile(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return "", nil
	}
	if err != nil {
		return "", api.Errorf(api.CodeBadFile, "cannot read the settings: %v; make that path readable, or remove it", err)
	}
	var path string
	for _, entry := range entries {
		if !isSettingsFile(entry.Name()) {
			continue
		}
		if path != "" {
			return "", api.Errorf(api.CodeBadFile, "%s has two settings files, %s and %s; keep one", dir, filepath.Base(path), entry.Name())
		}
		path = filepath.Join(dir, entry.Name())
	}
	if strings.EqualFold(filepath.Ext(path), ".toml") {
		return "", api.Errorf(api.CodeBadFile, "%s: settings are YAML, not TOML; write them in %s", path, fileName)
	}
	return path, nil
}

// addFile adds the settings file in dir, if there is one.
func (l *loader) addFile(dir string, keys decode.Keys) error {
	path, err := SettingsFile(dir)
	if err != nil || path == "" {
		return err
	}
	text, p := decode.ReadFile(os.DirFS(dir), filepath.Base(path))
	if p != nil {
		return decode.Refusal(path, p)
	}
	parse := lo.Ternary(json.Valid([]byte(text)), decode.JSON, decode.YAML)
	switch root, p := parse(text); {
	case p != nil:
		return decode.Refusal(path, p)
	case root.Kind == decode.KindNull:
		return nil
	default:
		return decode.Refusal(path, l.add(path, keys, root)...)
	}
}
