package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// files maps a relative path to its content.
type files map[string]string

// tree returns a new directory that holds the files, with symlinks resolved.
func tree(t *testing.T, content files) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for name, text := range content {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func homeAt(dir string) Home { return Home{ConfigDir: dir, DataDir: dir} }

func homeWith(t *testing.T, settings string) Home {
	t.Helper()
	return homeAt(tree(t, files{"config.yaml": settings}))
}

func projectWith(t *testing.T, settings string) string {
	t.Helper()
	return tree(t, files{".baton/config.yaml": settings})
}

func requireRefusal(t *testing.T, err error, code api.Code, says ...string) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, code, api.AsError(err).Code, err.Error())
	for _, text := range says {
		require.ErrorContains(t, err, text)
	}
}
