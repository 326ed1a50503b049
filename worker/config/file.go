package config

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"

	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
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
		return "", unreadable(err)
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

// addFile adds the settings file in dir, if there is one. For machineFile, see
// [source].
func (l *loader) addFile(dir, machineFile string) error {
	path, err := SettingsFile(dir)
	if err != nil || path == "" {
		return err
	}
	data, err := readFile(path)
	if err != nil {
		return err
	}
	s := &source{name: path, code: api.CodeBadFile, machineFile: machineFile}
	root, err := s.parse(data)
	if err != nil || root == nil {
		return err
	}
	if at := (sizes{}).excess(root); at != nil {
		return api.Errorf(api.CodeTooLarge, "%s: YAML aliases expand this value past %d MiB; remove some", s.place(at), roles.MaxExpandedBytes>>20)
	}
	return l.add(s, root)
}

// sizes has the bytes of each value with its aliases written out, so that a bomb is
// measured without being set off. An alias inside its own anchor adds nothing.
type sizes map[*yaml.Node]int

// excess returns the first value in n that is too large, or nil.
func (s sizes) excess(n *yaml.Node) *yaml.Node {
	size := len(n.Value) + 1
	for _, inner := range n.Content {
		if at := s.excess(inner); at != nil {
			return at
		}
		if size += s[follow(inner)]; size > roles.MaxExpandedBytes {
			return n
		}
	}
	s[n] = size
	return nil
}

func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, unreadable(err)
	case !info.Mode().IsRegular():
		return nil, api.Errorf(api.CodeBadFile, "%s is not a regular file; replace it with one", path)
	case info.Size() > api.MaxFileBytes:
		return nil, api.Errorf(api.CodeTooLarge, "%s has %d bytes, and a settings file may have %d MiB; shorten it", path, info.Size(), api.MaxFileBytes>>20)
	case info.Size() == 0:
		return nil, nil // So say the files of /proc, which may never end or never answer.
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, unreadable(err)
	}
	return data, nil
}

func unreadable(err error) error {
	return api.Errorf(api.CodeBadFile, "cannot read the settings: %v; make that path readable, or remove it", err)
}

// parse returns the file's one document, or nil if it is empty. The parser is
// viper's own, called directly because viper drops the line numbers.
func (s *source) parse(data []byte) (*yaml.Node, error) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		switch {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, api.Errorf(api.CodeBadFile, "%s: %s; the file must be valid YAML in UTF-8, indented with spaces", s.name, strings.TrimPrefix(err.Error(), "yaml: "))
		case isNull(doc.Content[0]):
		case root != nil:
			return nil, s.errorf(&doc, "a second YAML document starts here; remove the --- line")
		default:
			root = doc.Content[0]
		}
	}
}
