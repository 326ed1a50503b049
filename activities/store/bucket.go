package store

import (
	"context"
	"errors"
	"io"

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
