package store

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func TestListingWhileOthersWriteAndDelete(t *testing.T) {
	t.Parallel()
	s, err := Open(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	ctx := t.Context()
	require.NoError(t, s.putRecord(ctx, "r/kept.json", -1))

	var writer errgroup.Group
	done := make(chan struct{})
	writer.Go(func() (err error) {
		defer close(done)
		for i := 0; i < 500 && err == nil; i++ {
			if err = s.putRecord(ctx, fmt.Sprintf("r/%d.json", i), i); err == nil {
				err = s.remove(ctx, fmt.Sprintf("r/%d.json", i-20))
			}
		}
		return err
	})
	for writing := true; writing; {
		select {
		case <-done:
			writing = false
		default:
		}
		records, err := listRecords[int](ctx, s, "r/")
		require.NoError(t, err)
		require.Contains(t, records, -1)
	}
	require.NoError(t, writer.Wait())
}
