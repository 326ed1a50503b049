package store

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"
	"gocloud.dev/blob"
)

// keys lists, in order, the objects whose keys have the prefix and the suffix. One
// that is still being written has another suffix.
func (s *Store) keys(ctx context.Context, prefix, suffix string) ([]string, error) {
	objects, err := s.list(ctx, prefix)
	return lo.FilterMap(objects, func(o Object, _ int) (string, bool) { return o.Key, strings.HasSuffix(o.Key, suffix) }), err
}

// list returns all objects that have the prefix, in the order of their keys.
func (s *Store) list(ctx context.Context, prefix string) (objects []Object, err error) {
	listAll := lo.Ternary(s.dir == "", s.listBucket, s.listDir)
	err = s.do(ctx, "list", callTimeout, func(ctx context.Context) (err error) {
		objects, err = listAll(ctx, prefix)
		return err
	})
	slices.SortFunc(objects, func(a, b Object) int { return cmp.Compare(a.Key, b.Key) })
	return objects, err
}

func (s *Store) listBucket(ctx context.Context, prefix string) (objects []Object, _ error) {
	for pages := s.bucket.List(&blob.ListOptions{Prefix: prefix}); ; {
		object, err := pages.Next(ctx)
		if errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		objects = append(objects, Object{object.Key, object.Size, object.ModTime.UTC()})
	}
}

// listDir does not ask gocloud, which takes a directory that it cannot read for an empty
// one. It also visits a/ before a.1/, which sorts first, and so loses keys between pages.
func (s *Store) listDir(ctx context.Context, prefix string) (objects []Object, _ error) {
	err := fs.WalkDir(os.DirFS(s.dir), path.Dir(prefix), func(key string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasPrefix(key, prefix) {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				objects = append(objects, Object{key, info.Size(), info.ModTime().UTC()})
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // It was never made, or has just been renamed or deleted.
		}
		return cmp.Or(err, ctx.Err())
	})
	if err != nil {
		return nil, err
	}
	return objects, nil
}
