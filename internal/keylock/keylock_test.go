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
	first, second := lo.Must(Read(t.Context(), dir, "a")), lo.Must(Read(t.Context(), dir, "a"))
	first()
	_, err := TryWrite(dir, "a")
	require.ErrorIs(t, err, errHeld)
	lo.Must(TryWrite(dir, "b"))()
	second()

	release := lo.Must(TryWrite(dir, "a"))
	over, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = Read(over, dir, "a")
	require.ErrorIs(t, err, context.Canceled)
	go release()
	lo.Must(Read(t.Context(), dir, "a"))()
	require.NoFileExists(t, filepath.Join(dir, ".locks", "b"))
}
