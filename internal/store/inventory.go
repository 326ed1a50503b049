package store

import (
	"context"
	"errors"
	"path"
	"strings"
	"time"

	"github.com/baton/baton/api"
)

// This file is what the collection of garbage needs to know of the store's layout.

// Object is an entry of a listing.
type Object struct {
	Key      string
	Size     int64
	Modified time.Time
}

// Inventory is everything in the store, by what keeps it there. The first three include
// what has been set aside.
type Inventory struct {
	// Blobs, by reference, last while something refers to them. What a killed write
	// has left of one is among them, under a longer name.
	Blobs map[string][]Object
	// Transcripts, by the key of a task, last while that task is known.
	Transcripts map[string][]Object
	// Bookmarks, by [BookmarkKey], last while their workflow is known.
	Bookmarks map[string][]Object
	// Checkpoints, by the key of a task, stay as the record of what it cost.
	Checkpoints map[string][]Object
	Bundles     []Object
	// Records are all the rest. They stay, and may refer to blobs.
	Records []Object
}

// Inventory lists the store.
func (s *Store) Inventory(ctx context.Context) (Inventory, error) {
	type groups = map[string][]Object
	in := Inventory{Blobs: groups{}, Transcripts: groups{}, Bookmarks: groups{}, Checkpoints: groups{}}
	objects, err := s.list(ctx, "")
	for _, o := range objects {
		area, rest, _ := strings.Cut(o.Home(), "/")
		ref, _, _ := strings.Cut(rest, ".")
		switch task := path.Dir(rest); {
		case area == "blobs" && validRef.MatchString(ref):
			in.Blobs[rest] = append(in.Blobs[rest], o)
		case area+"/" == logsPrefix && strings.Contains(path.Base(rest), ".jsonl"):
			in.Transcripts[task] = append(in.Transcripts[task], o)
		case area+"/" == bookmarkPrefix:
			in.Bookmarks[o.Home()] = append(in.Bookmarks[o.Home()], o)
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

// Peek returns the first n bytes of an object, or all of them if n is negative, or none
// if it is gone. It finds one that has moved since it was listed, and brings nothing back.
func (s *Store) Peek(ctx context.Context, o Object, n int64) ([]byte, error) {
	if o.Size <= n {
		n = -1 // S3 refuses a range of an empty object.
	}
	data, err := s.readHead(ctx, o.Key, n)
	if errors.Is(err, errMissing) {
		data, _, err = s.readMoved(ctx, o.Home(), n)
	}
	_, err = found(err)
	return data, err
}

// ListenersIn returns the listeners that were applied for any project.
func (s *Store) ListenersIn(ctx context.Context, in Inventory) (all []api.Listener, _ error) {
	for _, o := range in.Records {
		if applied, _ := path.Match("listeners/*/applied/*", o.Key); applied {
			var l api.Listener
			if found, err := s.getRecord(ctx, o.Key, &l); err != nil {
				return nil, err
			} else if found {
				all = append(all, l)
			}
		}
	}
	return all, nil
}

const bookmarkPrefix = "workflows/"

// BookmarkKey returns where the store has the ID of a workflow.
func BookmarkKey(id string) string { return bookmarkPrefix + api.SafeName(id) + ".json" }

// PutBookmark records the ID of a root task or a board, as a JSON string. The engine
// answers for an ID even when its index has lost the workflow.
func (s *Store) PutBookmark(ctx context.Context, id string) error {
	return s.putRecord(ctx, BookmarkKey(id), id)
}

// HasBookmark reports whether [Store.PutBookmark] has recorded the ID.
func (s *Store) HasBookmark(ctx context.Context, id string) (bool, error) {
	return s.getRecord(ctx, BookmarkKey(id), new(string))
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
