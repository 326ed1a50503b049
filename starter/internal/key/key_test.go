package key

import (
	"crypto/x509"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newKey(t *testing.T) (k *Key, path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "key.pem")
	k, err := Create(path)
	require.NoError(t, err)
	return k, path
}

func TestAKeyIsTheSameAtEveryLoadAndEveryTime(t *testing.T) {
	t.Parallel()
	k, path := newKey(t)
	again, err := Load(path)
	require.NoError(t, err)
	assert.Equal(t, k.Fingerprint(), again.Fingerprint())
	assert.Equal(t, k.web, again.web)
	for _, now := range []time.Time{time.Unix(1, 0), time.Now().AddDate(1000, 0, 0)} {
		_, err := k.pair.Leaf.Verify(x509.VerifyOptions{Roots: k.roots, CurrentTime: now})
		assert.NoError(t, err)
	}
}

func TestAnUnfitKeyIsNamedAndCanBeReplaced(t *testing.T) {
	t.Parallel()
	good := lo.Must(generate(time.Unix(0, 0), time.Now().Add(time.Hour)))
	for name, c := range map[string]struct {
		data []byte
		mode fs.FileMode
		says string
	}{
		"empty":           {nil, 0o600, "damaged"},
		"cut short":       {good[:len(good)-60], 0o600, "damaged"},
		"expired":         {lo.Must(generate(time.Unix(0, 0), time.Now().Add(-time.Hour))), 0o600, "expired"},
		"the group reads": {good, 0o640, "mode 0640"},
		"others write":    {good, 0o602, "mode 0602"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "key.pem")
			require.NoError(t, os.WriteFile(path, c.data, 0o600))
			require.NoError(t, os.Chmod(path, c.mode))

			_, err := Load(path)
			require.ErrorContains(t, err, path)
			require.ErrorContains(t, err, c.says)

			_, err = Create(path)
			require.NoError(t, err)
			assert.Equal(t, fs.FileMode(0o600), lo.Must(os.Stat(path)).Mode())
			assert.Len(t, lo.Must(os.ReadDir(filepath.Dir(path))), 1)
		})
	}
}
