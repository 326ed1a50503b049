package store

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// This file is what the collection of garbage needs to know of the store's layout.

// Object is an entry of a listing.
type Object struct {
	Key      string
	Size     int64
	Modified time.Time
}

// Inventory is everything in the store, by what keeps it there.
type Inventory struct {
	// Blobs, by reference, last while something refers to them. What a killed write
	// has left of one is among them.
	Blobs map[string]Object
	// Transcripts, by the key of a task, last while that task is known.
	Transcripts map[string][]Object
	// Checkpoints, by the key of a task, stay as the record of what it cost.
	Checkpoints map[string][]Object
	Bundles     []Object
	// Records are all the rest. They stay, and may refer to blobs.
	Records []Object
}

// Inventory lists the store.
func (s *Store) Inventory(ctx context.Context) (Inventory, error) {
	in := Inventory{Blobs: map[string]Object{}, Transcripts: map[string][]Object{}, Checkpoints: map[string][]Object{}}
	objects, err := s.list(ctx, "")
	for _, o := range objects {
		area, rest, _ := strings.Cut(o.Key, "/")
		ref, _, _ := strings.Cut(rest, ".")
		switch task := path.Dir(rest); {
		case area == "blobs" && validRef.MatchString(ref):
			in.Blobs[rest] = o
		case area == "logs" && strings.Contains(path.Base(rest), ".jsonl"):
			in.Transcripts[task] = append(in.Transcripts[task], o)
		case area+"/" == checkpointPrefix:
			in.Checkpoints[task] = append(in.Checkpoints[task], o)
		case area == "bundles":
			in.Bundles = append(in.Bundles, o)
		case strings.HasSuffix(rest, ".json"):
			in.Records = append(in.Records, o)
		}
	}
	return in, err
}

// Read returns an object's bytes, or none if it is gone.
func (s *Store) Read(ctx context.Context, o Object) ([]byte, error) {
	data, err := s.read(ctx, o.Key)
	_, err = found(err)
	return data, err
}

// Discard deletes an object, unless it has been written again since it was listed, as
// a blob is whenever something comes to refer to it.
func (s *Store) Discard(ctx context.Context, o Object) (deleted bool, err error) {
	dir, onDisk := s.medium.(directory)
	if onDisk {
		lock := dir.lock()
		if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
			return false, err
		}
		defer func() { _ = lock.Unlock() }()
	}
	err = s.do(ctx, "delete from", callTimeout, func(ctx context.Context) error {
		now, err := s.medium.modified(ctx, o.Key)
		if err == nil && !now.After(o.Modified) {
			err = s.medium.remove(ctx, o.Key)
			deleted = err == nil
		}
		return err
	})
	if deleted && onDisk && strings.HasPrefix(o.Key, logsPrefix) {
		_ = os.Remove(filepath.Join(string(dir), path.Dir(o.Key))) // once it is empty
	}
	_, err = found(err)
	return deleted, err
}

// lock keeps a write from coming between Discard's look and its deletion. A bucket
// has no such thing.
func (d directory) lock() *flock.Flock {
	return flock.New(filepath.Join(string(d), "blobs.flock"), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
}

// Engine is a Temporal namespace whose histories refer to the store.
type Engine struct {
	ID        string `json:"id"` // which no other has, even of the same name
	Namespace string `json:"namespace"`
}

// Key returns where the store has the engine's record.
func (e Engine) Key() string { return "engines/" + e.ID + ".json" }

// PutEngine records that an engine uses the store, so that no other takes its blobs
// for garbage.
func (s *Store) PutEngine(ctx context.Context, e Engine) error { return s.putRecord(ctx, e.Key(), e) }

// Engines returns all that have used the store.
func (s *Store) Engines(ctx context.Context) ([]Engine, error) {
	return listRecords[Engine](ctx, s, "engines/")
}
