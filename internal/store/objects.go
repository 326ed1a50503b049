package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
)

// A medium holds a store's objects. It is a directory or a bucket. Its methods make
// one try, and fail with errMissing for an object that does not exist.
type medium interface {
	write(ctx context.Context, key string, data []byte) error
	// upload is write for what may not fit in memory.
	upload(ctx context.Context, key string, from io.Reader) error
	// download copies the first n bytes of an object, or all of them if n is negative.
	download(ctx context.Context, key string, n int64, to io.Writer) error
	modified(ctx context.Context, key string) (time.Time, error)
	// move gives an object a new key and the present time, if still, which it calls as
	// late as it can, returns nil. At every moment one of the two keys has the object.
	move(ctx context.Context, key, to string, still func() error) error
	remove(ctx context.Context, key string) error
	// list returns a page of the objects whose keys have the prefix, in any order. The
	// first page is nil, and the last has no next.
	list(ctx context.Context, prefix string, page []byte) (objects []Object, next []byte, err error)
	close() error
}

var errMissing = errors.New("the store has no such object")

func (s *Store) write(ctx context.Context, key string, data []byte) error {
	return s.do(ctx, "write to", callTimeout, func(ctx context.Context) error { return s.medium.write(ctx, key, data) })
}

func (s *Store) read(ctx context.Context, key string) ([]byte, error) {
	return s.readHead(ctx, key, -1)
}

// readHead returns the first n bytes of an object, or all of them if n is negative.
func (s *Store) readHead(ctx context.Context, key string, n int64) ([]byte, error) {
	var data bytes.Buffer
	err := s.do(ctx, "read from", callTimeout, func(ctx context.Context) error {
		data.Reset()
		return s.medium.download(ctx, key, n, &data)
	})
	return data.Bytes(), err
}

func (s *Store) remove(ctx context.Context, key string) error {
	_, err := found(s.do(ctx, "delete from", callTimeout, func(ctx context.Context) error { return s.medium.remove(ctx, key) }))
	return err
}

// keys lists, in order, the objects whose keys have the prefix and the suffix. One
// that is still being written has another suffix.
func (s *Store) keys(ctx context.Context, prefix, suffix string) ([]string, error) {
	objects, err := s.list(ctx, prefix)
	return lo.FilterMap(objects, func(o Object, _ int) (string, bool) { return o.Key, strings.HasSuffix(o.Key, suffix) }), err
}

// list returns all objects that have the prefix, in the order of their keys. Each page is
// a call of its own, since no time-out suits a whole bucket.
func (s *Store) list(ctx context.Context, prefix string) (objects []Object, _ error) {
	var page []byte
	for more := true; more; more = len(page) > 0 {
		err := s.do(ctx, "list", callTimeout, func(ctx context.Context) error {
			listed, next, err := s.medium.list(ctx, prefix, page)
			if err == nil {
				objects, page = append(objects, listed...), next
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(objects, func(a, b Object) int { return cmp.Compare(a.Key, b.Key) })
	return objects, nil
}

// found takes a missing object for an answer, and not for an error.
func found(err error) (bool, error) {
	if errors.Is(err, errMissing) {
		return false, nil
	}
	return err == nil, err
}
