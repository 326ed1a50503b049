package store

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
)

func TestABlobThatIsPutAgainIsNotDiscarded(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), t.TempDir()
	s := lo.Must(Open(dir))
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	ref := lo.Must(s.Put(ctx, []byte("wanted again")))
	require.NoError(t, os.Chtimes(filepath.Join(dir, "blobs", ref), time.Time{}, time.Now().Add(-time.Hour)))
	listed := lo.Must(s.Inventory(ctx)).Blobs[ref]

	lo.Must(s.Put(ctx, []byte("wanted again")))
	require.False(t, lo.Must(s.Discard(ctx, listed)))
	require.True(t, lo.Must(s.Discard(ctx, lo.Must(s.Inventory(ctx)).Blobs[ref])))
	require.False(t, lo.Must(s.Discard(ctx, listed)))
	require.Empty(t, lo.Must(s.Inventory(ctx)).Blobs)
}
