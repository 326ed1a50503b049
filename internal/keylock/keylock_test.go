package keylock

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
)

func TestAKeyIsSharedOrTaken(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first, second := lo.Must(Share(t.Context(), dir, "a")), lo.Must(Share(t.Context(), dir, "a"))
	first()
	_, err := Take(dir, "a")
	require.ErrorIs(t, err, ErrHeld)
	lo.Must(Take(dir, "b"))()
	second()

	release := lo.Must(Take(dir, "a"))
	over, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = Share(over, dir, "a")
	require.ErrorIs(t, err, context.Canceled)
	go release()
	lo.Must(Share(t.Context(), dir, "a"))()
	require.NoFileExists(t, filepath.Join(dir, ".locks", "b"))
}
