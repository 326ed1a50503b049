package workspace

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// A shortShelf fails a receiver that goes round in circles.
type shortShelf struct {
	bundles map[string][]byte
	reads   int
}

func (s *shortShelf) Has(_ context.Context, commit string) (bool, error) {
	return s.bundles[commit] != nil, nil
}

func (s *shortShelf) Put(_ context.Context, commit string, from *os.File) (err error) {
	s.bundles[commit], err = io.ReadAll(io.NewSectionReader(from, 0, 1<<20))
	return err
}

func (s *shortShelf) Get(_ context.Context, commit string, to *os.File) (bool, error) {
	if s.reads++; s.reads > 20 {
		return false, io.ErrNoProgress
	}
	_, err := to.Write(s.bundles[commit])
	return s.bundles[commit] != nil, err
}

func TestBundlesThatNeedEachOther(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), tempDir(t)
	ids := strings.Fields(sh(t, dir, `git init -q origin; git -C origin commit -q --allow-empty -m first
		git clone -q origin stale
		git -C origin commit -q --allow-empty -m pushed
		git clone -q origin mine; git -C mine commit -q --allow-empty -m private
		git -C mine rev-parse HEAD~ HEAD`))
	pushed, private := ids[0], ids[1]
	shelf := &shortShelf{bundles: map[string][]byte{}}
	sender := Relay{Repo: filepath.Join(dir, "mine", ".git"), Bundles: shelf}
	require.NoError(t, sender.SendUnpushed(ctx, private))
	require.NoError(t, sender.Send(ctx, pushed, []string{private}))

	stale := Mirror{Dir: filepath.Join(dir, "stale"), Source: filepath.Join(dir, "origin")}
	requireCode(t, Relay{Repo: stale.Repo(), Bundles: shelf}.Receive(ctx, pushed), api.CodeNotFound, "neither in the store")
	require.NoError(t, Relay{Repo: stale.Repo(), Bundles: shelf, Fetch: stale.Fetch}.Receive(ctx, pushed))
	require.True(t, History(stale.Repo()).Has(ctx, pushed))
}
