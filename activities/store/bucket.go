package store

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/samber/lo"
	"gocloud.dev/blob"
)

var binary = &blob.WriterOptions{ContentType: "application/octet-stream"}

func (s *Store) write(ctx context.Context, key string, data []byte) error {
	return s.do(ctx, "write to", callTimeout, func(ctx context.Context) error { return s.bucket.WriteAll(ctx, key, data, binary) })
}

func (s *Store) read(ctx context.Context, key string) ([]byte, error) {
	return s.readHead(ctx, key, -1)
}

// readHead returns the first n bytes of an object, or all of them if n is negative.
func (s *Store) readHead(ctx context.Context, key string, n int64) (data []byte, err error) {
	err = s.do(ctx, "read from", callTimeout, func(ctx context.Context) error {
		r, err := s.bucket.NewRangeReader(ctx, key, 0, n, nil)
		if err != nil {
			return s.missing(err)
		}
		defer r.Close()
		data, err = io.ReadAll(r)
		return err
	})
	return data, err
}

func (s *Store) remove(ctx context.Context, key string) error {
	err := s.do(ctx, "delete from", callTimeout, func(ctx context.Context) error { return s.missing(s.bucket.Delete(ctx, key)) })
	if errors.Is(err, errMissing) {
		return nil
	}
	return err
}

// keys lists, in order, the objects whose keys have the prefix and the suffix. One
// that is still being written has another suffix.
func (s *Store) keys(ctx context.Context, prefix, suffix string) ([]string, error) {
	objects, err := s.list(ctx, prefix)
	return lo.FilterMap(objects, func(o Object, _ int) (string, bool) { return o.Key, strings.HasSuffix(o.Key, suffix) }), err
}

func (s *Store) list(ctx context.Context, prefix string) (listed []Object, err error) {
	err = s.do(ctx, "list", callTimeout, func(ctx context.Context) error {
		listed = nil
		for objects := s.bucket.List(&blob.ListOptions{Prefix: prefix}); ctx.Err() == nil; {
			switch object, err := objects.Next(ctx); {
			case errors.Is(err, io.EOF):
				return nil
			case errors.Is(s.missing(err), errMissing):
				// A directory's listing fails if a file is renamed or deleted under it.
				// Next asks for the same page again.
				time.Sleep(time.Millisecond)
			case err != nil:
				return err
			default:
				listed = append(listed, Object{object.Key, object.Size, object.ModTime.UTC()})
			}
		}
		return ctx.Err()
	})
	return listed, err
}
