package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/store"
)

// blobNames lists the blobs that are in their places.
func (w *world) blobNames() []string {
	return lo.Must(filepath.Glob(filepath.Join(w.home, "blobs", "blobs", strings.Repeat("?", 64))))
}

// None of these has a transcript, and nobody reads their blobs between two runs of gc.
func TestGCFindsPlansAndBoardsThatTheIndexLacks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	long := func(word string) string { return strings.Repeat(word+" ", api.InlineBytes) + word }
	w.role("echo", "cat")
	for _, id := range []string{"earlier", "ended", "waiting"} {
		w.write(id+".yaml", "steps: [{id: a, role: echo, approval: true, prompt: "+long(id)+"}]")
	}
	w.listenerFile("hourly", "source: {type: cron}", "interval_seconds: 3600", "enabled: false", "action: {role: echo, prompt: later}")
	w.baton("apply").ok()
	w.issue("add", "Open", "--body", long("body")).ok()
	w.detach("--file", "earlier.yaml", "--id", "earlier")
	w.cancel(w.detach("--file", "ended.yaml", "--id", "ended"))
	w.awaitListed("earlier", "ended")

	// An earlier build left no bookmarks. A worker that starts adds those of what runs.
	w.baton("down").ok()
	require.FileExists(t, filepath.Join(w.home, "blobs", store.BookmarkKey(api.BoardID(w.project))))
	require.NoError(t, os.RemoveAll(filepath.Join(w.home, "blobs", "workflows")))
	w.baton("up", "--detach").ok()
	w.eventually("the bookmarks", func() bool {
		return lo.EveryBy([]string{"earlier", api.BoardID(w.project)}, func(id string) bool {
			return lo.T2(os.Stat(filepath.Join(w.home, "blobs", store.BookmarkKey(id)))).B == nil
		})
	})
	w.detach("--file", "waiting.yaml", "--id", "waiting")
	w.awaitListed("waiting")
	w.loseFromIndex("TRUE")

	// While the bookmarks are new the index may be lagging, so gc goes on.
	needed := w.blobNames()
	w.write(filepath.Join(w.home, "blobs", "blobs", strings.Repeat("0", 64)), "garbage")
	w.age("blobs/blobs")
	assert.Equal(t, map[string]string{"1 in the store": ""}, reasons(w.gc().SetAside, "blobs"))
	assert.Equal(t, needed, w.blobNames())

	w.age("blobs")
	report := w.gc()
	assert.Empty(t, reasons(report.Removed, "blobs"))
	assert.Contains(t, fmt.Sprint(report.Kept), "index lacks the board")
	assert.Equal(t, needed, w.blobNames())
	assert.Equal(t, long("body"), w.issue("show", "1").issue().Body)
	w.baton("answer", "waiting", "--approve").ok()
	assert.Contains(t, w.wait("waiting").done().Text, long("waiting"))
}

func TestGCBringsBackWhatIsWanted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.role("echo", "cat")
	prompt := strings.Repeat("word ", api.InlineBytes) + "end"
	w.run("--role", "echo", "--id", "known", prompt).done()
	w.awaitListed("known")
	ctx, blobs := t.Context(), w.boardClient().Store
	inner := lo.Must(blobs.Put(ctx, []byte("inner")))
	outer := lo.Must(blobs.PutJSON(ctx, []string{inner}))
	wanted := w.blobNames()
	unwanted := lo.Must(blobs.Put(ctx, []byte("unwanted")))

	// As a gc that knew of nothing would have left the store.
	in := lo.Must(blobs.Inventory(ctx))
	for _, o := range lo.Flatten(lo.Values(in.Blobs, in.Transcripts, in.Bookmarks)) {
		require.True(t, lo.Must(blobs.SetAside(ctx, o)))
	}
	w.age("blobs")
	lo.Must(blobs.Get(ctx, outer))
	assert.Contains(t, fmt.Sprint(w.gc().Kept), "had been set aside, and is in use")
	assert.Equal(t, wanted, w.blobNames())
	w.gc()
	assert.Empty(t, lo.Must(filepath.Glob(filepath.Join(w.home, "blobs", "aside", "*", "*"))))

	_, err := blobs.Get(ctx, unwanted)
	require.ErrorContains(t, err, "has no")
	assert.Equal(t, prompt, w.show("known").Text)
	assert.Contains(t, w.baton("logs", "known").ok().stdout, "word word")
}
