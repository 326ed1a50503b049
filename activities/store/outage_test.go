package store

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func open(t testing.TB, place string) *Store {
	t.Helper()
	s, err := Open(place)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func TestAShareThatIsAwayIsWaitedFor(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), filepath.Join(t.TempDir(), "share")
	require.NoError(t, os.Mkdir(dir, 0o700))
	s := open(t, "file://"+dir).Patient()
	require.NoError(t, s.Probe(ctx))
	ref, err := s.Put(ctx, []byte("kept"))
	require.NoError(t, err)

	require.NoError(t, os.Rename(dir, dir+".away"))
	require.ErrorContains(t, s.Probe(ctx), dir)
	_, err = s.Checkpoint(Hurry(ctx), "task")
	require.True(t, IsOutage(err), "it is not taken for an empty store: %v", err)
	got := make(chan string)
	go func() {
		data, err := s.Get(ctx, ref)
		got <- fmt.Sprint(string(data), err)
	}()
	require.Eventually(t, func() bool { return s.Waiting() != nil }, time.Minute, time.Millisecond)
	require.NoError(t, os.Rename(dir+".away", dir))
	require.Equal(t, "kept<nil>", <-got)
	require.Nil(t, s.Waiting())
}

func TestALateAttemptCannotReplaceItsSuccessor(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), t.TempDir()
	remote, local := open(t, "file://"+dir), open(t, dir)
	require.NoError(t, remote.PutCheckpoint(ctx, "task", Checkpoint{Attempt: 10, Text: "new"}))
	require.ErrorIs(t, remote.PutCheckpoint(ctx, "task", Checkpoint{Attempt: 9, Text: "late"}), ErrSuperseded)
	require.NoError(t, local.PutCheckpoint(ctx, "task", Checkpoint{Attempt: 9, Text: "past the check"}))

	latest, err := remote.Checkpoint(ctx, "task")
	require.NoError(t, err)
	require.Equal(t, "new", latest.Text)
	for c, err := range remote.Checkpoints(ctx) {
		require.NoError(t, err)
		require.Equal(t, latest, c)
	}
}

func TestOnlyAMissingKeyIsMissingInS3(t *testing.T) {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_PROFILE": "",
	} {
		t.Setenv(name, value)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		code := map[string]string{"/bucket/in/absent.json": "NoSuchKey", "/bucket/in/gone.json": "NoSuchBucket"}[r.URL.Path]
		w.WriteHeader(http.StatusNotFound)
		_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><RequestId>4301</RequestId></Error>", code)
	}))
	t.Cleanup(server.Close)
	s := open(t, "s3://bucket/in?endpoint="+server.URL)

	found, err := s.getRecord(t.Context(), "absent.json", new(int))
	require.NoError(t, err)
	require.False(t, found)
	_, err = s.getRecord(t.Context(), "gone.json", new(int))
	require.True(t, IsOutage(err), "%v", err)
	require.ErrorContains(t, err, "NoSuchBucket")
}

func TestAMissingDirectoryIsNotCreated(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"", "file://"} {
		dir := filepath.Join(t.TempDir(), "mistyped")
		s := open(t, scheme+dir) // A client must still be able to pause and cancel.
		_, err := s.Put(t.Context(), []byte("text"))
		require.True(t, IsOutage(err), "%v", err)
		require.ErrorContains(t, err, dir+": there is no such directory; mount it, or create it")
		require.NoDirExists(t, dir)
	}
}
