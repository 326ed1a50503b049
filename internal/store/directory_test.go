package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
)

func TestNoKeyLeadsOutOfADirectory(t *testing.T) {
	t.Parallel()
	ctx, outer := t.Context(), t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(outer, "store"), 0o700))
	require.NoError(t, open(t, outer).write(ctx, "beside", []byte("text")))
	s := open(t, filepath.Join(outer, "store"))

	_, err := s.read(ctx, "../beside")
	require.ErrorIs(t, err, errMissing)
	require.ErrorContains(t, s.write(ctx, "a/../../beside", nil), "leads out")
}

func TestAFailedWriteLeavesTheObjectAsItWas(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), open(t, t.TempDir())
	require.NoError(t, s.write(ctx, "a/b/c", []byte("old")))

	require.ErrorIs(t, s.medium.upload(ctx, "a/b/c", iotest.TimeoutReader(strings.NewReader("new"))), iotest.ErrTimeout)
	require.Equal(t, []string{"a/b/c"}, lo.Must(s.keys(ctx, "", "")))
	require.Equal(t, "old", string(lo.Must(s.read(ctx, "a/b/c"))))
}

func BenchmarkPut(b *testing.B) {
	for _, size := range []int{4 << 10, 1 << 20} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			s, data := open(b, b.TempDir()), make([]byte, size)
			for i := 0; b.Loop(); i++ {
				_, err := s.Put(b.Context(), fmt.Append(data[:size-10], i))
				require.NoError(b, err)
			}
		})
	}
}
