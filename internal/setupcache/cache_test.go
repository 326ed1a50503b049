package setupcache

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/internal/keylock"
)

func keep(t *testing.T, c Cache, key string, free uint64) error {
	from := Place{Worktree: t.TempDir()}
	require.NoError(t, os.WriteFile(filepath.Join(from[Worktree], "made"), []byte(key), 0o600))
	return c.Keep(t.Context(), key, Manifest{Roots: map[Site][]string{Worktree: {"made"}}}, from, free)
}

func find(c Cache, key string) (Entry, bool) { return c.Find(key, func(Manifest) bool { return true }) }

func TestTheCacheDropsWhatWasUsedLongestAgo(t *testing.T) {
	t.Parallel()
	c := Cache(t.TempDir())
	for i := range maxEntries {
		require.NoError(t, keep(t, c, fmt.Sprint(i), math.MaxUint64))
		e, _ := find(c, fmt.Sprint(i))
		require.NoError(t, os.Chtimes(filepath.Join(e.Dir, manifestFile), time.Time{}, time.Unix(int64(i+1), 0)))
	}
	oldest, _ := find(c, "0")
	require.NoError(t, oldest.CopyTo(t.Context(), Place{Worktree: t.TempDir()}))
	require.NoError(t, keep(t, c, "new", math.MaxUint64))
	for key, want := range map[string]bool{"0": true, "1": false, "2": true, "new": true} {
		_, found := find(c, key)
		assert.Equal(t, want, found, key)
	}

	release, err := keylock.Read(t.Context(), string(c), filepath.Base(oldest.Dir))
	require.NoError(t, err)
	defer release()
	c.trim(maxEntries, oldest.Bytes)
	assert.Len(t, c.Entries(), 2, "the newest, and the one that is being copied")
}

func TestAnEntryAgesAndNeedsRoom(t *testing.T) {
	t.Parallel()
	c := Cache(t.TempDir())
	require.ErrorContains(t, keep(t, c, "key", 1<<20), "nearly full")
	require.NoError(t, keep(t, c, "key", math.MaxUint64))
	e, _ := find(c, "key")
	e.Made = e.Made.Add(-maxAge)
	require.NoError(t, writeJSON(filepath.Join(e.Dir, manifestFile), e.Manifest))
	_, found := find(c, "key")
	assert.False(t, found)
}

func TestAPathIsFoundAcrossWrites(t *testing.T) {
	t.Parallel()
	s := search{text: []byte("worktrees/a")}
	for _, part := range []string{"#!/home/work", "tre", "es/a/bin/python"} {
		fmt.Fprint(&s, part)
	}
	assert.True(t, s.found && !s.binary)
}
