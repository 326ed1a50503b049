// Package store is Baton's blob store: everything that is too large or too
// private for a workflow's history.
//
//	blobs/<sha256>                  prompts, results, snapshots, records, conversations
//	checkpoints/<key>.json          the latest word from a task's agent
//	logs/<key>/<attempt>-<n>.jsonl  its transcript
//	listeners/<project>/            the applied listeners and their events
//
// Every write replaces a whole object atomically and is safe to repeat.
package store

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/gcerrors"

	"github.com/baton/baton/api"
)

// Store is safe for concurrent use.
type Store struct {
	bucket *blob.Bucket
}

// Open opens the store in a directory, and creates it if it is missing.
func Open(dir string) (*Store, error) {
	bucket, err := fileblob.OpenBucket(dir, &fileblob.Options{
		CreateDir:   true,
		DirFileMode: 0o700,
		NoTempDir:   true, // A rename is atomic only within one file system.
		Metadata:    fileblob.MetadataDontWrite,
	})
	if err != nil {
		return nil, fmt.Errorf("open the blob store %s: %w", dir, err)
	}
	return &Store{bucket}, nil
}

// Close releases the store.
func (s *Store) Close() error { return s.bucket.Close() }

// Put stores data under its own hash, and returns that reference.
func (s *Store) Put(ctx context.Context, data []byte) (string, error) {
	ref := fmt.Sprintf("%x", sha256.Sum256(data))
	return ref, s.write(ctx, "blobs/"+ref, data)
}

var validRef = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Get returns what [Store.Put] stored.
func (s *Store) Get(ctx context.Context, ref string) ([]byte, error) {
	if !validRef.MatchString(ref) {
		return nil, api.Errorf(api.CodeBadArgument, "%q is not a reference to the blob store", api.Title(ref))
	}
	data, err := s.read(ctx, "blobs/"+ref)
	if gcerrors.Code(err) == gcerrors.NotFound { // No retry will bring it back.
		return nil, api.Errorf(api.CodeInternal, "the blob store has no %s; was it emptied, or is `store` set to another directory?", ref)
	}
	return data, err
}

// PutJSON stores v as JSON.
func (s *Store) PutJSON(ctx context.Context, v any) (string, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return "", err
	}
	return s.Put(ctx, data)
}

// GetJSON decodes what [Store.PutJSON] stored into v.
func (s *Store) GetJSON(ctx context.Context, ref string, v any) error {
	data, err := s.Get(ctx, ref)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

// PutText returns text in a form that is small enough for a history.
func (s *Store) PutText(ctx context.Context, text string) (api.Text, error) {
	text = strings.ToValidUTF8(text, "\ufffd")
	if api.Clip(text, api.InlineBytes) == text {
		return api.Inline(text), nil
	}
	ref, err := s.Put(ctx, []byte(text))
	return api.Text{Preview: api.Clip(text, api.PreviewBytes), Ref: ref, Size: len(text)}, err
}

// Text returns the whole of t.
func (s *Store) Text(ctx context.Context, t api.Text) (string, error) {
	if t.Ref == "" {
		return t.Preview, nil
	}
	data, err := s.Get(ctx, t.Ref)
	return string(data), err
}

// Head returns at most the first n bytes of t, without reading the rest.
func (s *Store) Head(ctx context.Context, t api.Text, n int) (string, error) {
	if t.Ref == "" || t.Size <= n {
		text, err := s.Text(ctx, t)
		return api.Head(text, n), err
	}
	var start strings.Builder
	r, err := s.bucket.NewRangeReader(ctx, "blobs/"+t.Ref, 0, int64(n)+1, nil)
	if err == nil {
		defer r.Close()
		_, err = r.WriteTo(&start)
	}
	if err != nil {
		return "", fmt.Errorf("read from the blob store: %w", err)
	}
	return api.Head(start.String(), n), nil
}

// keys lists, in order, the objects whose keys have the prefix and the suffix. One
// that is still being written has another suffix.
func (s *Store) keys(ctx context.Context, prefix, suffix string) (keys []string, _ error) {
	objects := s.bucket.List(&blob.ListOptions{Prefix: prefix})
	for ctx.Err() == nil {
		switch object, err := objects.Next(ctx); {
		case errors.Is(err, io.EOF):
			return keys, nil
		case gcerrors.Code(err) == gcerrors.NotFound:
			// A directory's listing fails if a file is renamed or deleted under it.
			// Next asks for the same page again.
			time.Sleep(time.Millisecond)
		case err != nil:
			return nil, fmt.Errorf("list the blob store: %w", err)
		case strings.HasSuffix(object.Key, suffix):
			keys = append(keys, object.Key)
		}
	}
	return nil, ctx.Err()
}

func (s *Store) write(ctx context.Context, key string, data []byte) error {
	if err := s.bucket.WriteAll(ctx, key, data, &blob.WriterOptions{ContentType: "application/octet-stream"}); err != nil {
		return fmt.Errorf("write to the blob store: %w", err)
	}
	return nil
}

func (s *Store) read(ctx context.Context, key string) ([]byte, error) {
	data, err := s.bucket.ReadAll(ctx, key)
	if err != nil {
		return nil, fmt.Errorf("read from the blob store: %w", err)
	}
	return data, nil
}
