package store

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/api"
)

func copiesOf(t *testing.T, s *Store, ref string) (placed, aside []Object) {
	t.Helper()
	return lo.FilterReject(lo.Must(s.Inventory(t.Context())).Blobs[ref], func(o Object, _ int) bool { return !o.Aside() })
}

func TestABlobIsRemovedInTwoSteps(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), t.TempDir()
	s := open(t, dir)
	putOld := func() (string, Object) {
		ref := lo.Must(s.Put(ctx, []byte("wanted again")))
		require.NoError(t, os.Chtimes(filepath.Join(dir, "blobs", ref), time.Time{}, time.Now().Add(-time.Hour)))
		placed, _ := copiesOf(t, s, ref)
		return ref, placed[0]
	}
	ref, listed := putOld()
	require.Error(t, s.Delete(ctx, listed))
	lo.Must(s.Put(ctx, []byte("wanted again")))
	require.False(t, lo.Must(s.SetAside(ctx, listed)), "it has been written since")

	_, listed = putOld()
	require.True(t, lo.Must(s.SetAside(ctx, listed)))
	require.False(t, lo.Must(s.SetAside(ctx, listed)))
	require.Equal(t, "wanted again", string(lo.Must(s.Peek(ctx, listed, -1))))
	placed, aside := copiesOf(t, s, ref)
	require.Empty(t, placed)
	require.WithinDuration(t, time.Now(), aside[0].Modified, 30*time.Minute)

	require.Equal(t, "wanted", lo.Must(s.Head(ctx, api.Text{Ref: ref, Size: 12}, 6)))
	require.NoError(t, s.Delete(ctx, aside[0]))
	require.Equal(t, "wanted again", string(lo.Must(s.Get(ctx, ref))), "reading a part brought back the whole")

	_, listed = putOld()
	require.True(t, lo.Must(s.SetAside(ctx, listed)))
	_, aside = copiesOf(t, s, ref)
	require.NoError(t, s.Delete(ctx, aside[0]))
	_, err := s.Get(ctx, ref)
	require.ErrorContains(t, err, "has no "+ref)
}

func TestATranscriptThatIsHalfSetAsideIsReadWhole(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), open(t, t.TempDir())
	for n := range 4 {
		require.NoError(t, s.PutLog(ctx, "task", 1, n, []api.Event{{Text: fmt.Sprint(n)}}))
	}
	read := func() (text string) {
		lo.Must(s.ReadLog(ctx, "task", "", func(e api.Event) error { text += e.Text; return nil }))
		return text
	}
	parts := lo.Must(s.Inventory(ctx)).Transcripts["task"]
	require.True(t, lo.Must(s.SetAside(ctx, parts[0])) && lo.Must(s.SetAside(ctx, parts[2])))
	require.Equal(t, "0123", read())
	require.Equal(t, "0123", read(), "those parts are now in both places")
	for _, aside := range lo.Must(s.Inventory(ctx)).Transcripts["task"][:2] {
		require.NoError(t, s.Delete(ctx, aside))
	}
	require.Equal(t, "0123", read())
}

func TestWritersAndCollectorsShareADirectory(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), open(t, t.TempDir())
	ref := lo.Must(s.Put(ctx, []byte("text")))
	var group errgroup.Group
	for range 2 {
		group.Go(func() (err error) {
			for i := 0; i < 100 && err == nil; i++ {
				_, err = s.SetAside(ctx, Object{Key: "blobs/" + ref, Modified: time.Now().Add(time.Hour)})
				if err == nil && i%2 == 0 {
					_, err = s.Put(ctx, []byte("text"))
				}
				if err == nil {
					_, err = s.Get(ctx, ref)
				}
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
}

// s3Objects serves the calls that a store makes of S3.
type s3Objects struct {
	mu   sync.Mutex
	data map[string][]byte
}

func (b *s3Objects) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := strings.TrimPrefix(r.URL.Path, "/bucket/")
	switch data, found := b.data[key]; {
	case r.URL.Query().Has("list-type"):
		keys := lo.Filter(lo.Keys(b.data), func(key string, _ int) bool { return strings.HasPrefix(key, r.URL.Query().Get("prefix")) })
		_, _ = fmt.Fprintf(w, "<ListBucketResult>%s</ListBucketResult>", strings.Join(lo.Map(keys, func(key string, _ int) string {
			return "<Contents><Key>" + key + "</Key><LastModified>2026-01-01T00:00:00Z</LastModified></Contents>"
		}), ""))
	case r.Method == http.MethodPut:
		b.data[key] = lo.Must(io.ReadAll(r.Body))
	case r.Method == http.MethodDelete:
		delete(b.data, key)
	case !found:
		w.WriteHeader(http.StatusNotFound)
		_, _ = io.WriteString(w, "<Error><Code>NoSuchKey</Code></Error>")
	default:
		// The time never changes, as for a write within the same second.
		http.ServeContent(w, r, "", time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), strings.NewReader(string(data)))
	}
}

func TestNothingBetweenTheRequestsOfAMoveLosesABlobInS3(t *testing.T) {
	ctx, objects := t.Context(), &s3Objects{}
	other := openS3(t, objects.ServeHTTP)
	var ref string
	var listed Object
	get := func() { require.Equal(t, "text", string(lo.Must(other.Get(ctx, ref)))) }
	put := func() { ref = lo.Must(other.Put(ctx, []byte("text"))) }
	for name, between := range map[string]func(){
		"a kill":  nil,
		"a write": put,
		"another collector, a read and a write": func() {
			lo.Must(other.SetAside(ctx, listed))
			get()
			put()
		},
	} {
		for at, requests := 0, 0; requests >= at; at++ {
			objects.data, requests = map[string][]byte{}, 0
			put()
			listed = lo.Must(other.Inventory(ctx)).Blobs[ref][0]
			collector := openS3(t, func(w http.ResponseWriter, r *http.Request) {
				if requests++; between == nil && requests > at {
					w.WriteHeader(http.StatusForbidden)
					return
				} else if requests == at+1 {
					between()
				}
				objects.ServeHTTP(w, r)
			})
			moved, err := collector.SetAside(ctx, listed)
			require.True(t, between == nil && requests > at || moved && err == nil, "%s at %d: %v", name, at, err)
			get()
		}
	}
}
