package store

import (
	"context"

	"github.com/baton/baton/api"
)

// Place says where the project with a name is, or was when it was last looked for.
type Place struct {
	Name string `json:"name"`
	Dir  string `json:"dir"`
	Repo string `json:"repo,omitempty"` // its common git directory
	// Mark is what its checkout is known by wherever it goes. There is none outside git.
	Mark  string `json:"mark,omitempty"`
	Moved bool   `json:"moved,omitempty"`
}

// A PlaceIndex is one of the fields by which a [Place] is found.
type PlaceIndex string

// The indexes of places.
const (
	ByName PlaceIndex = "names"
	ByDir  PlaceIndex = "dirs"
	ByMark PlaceIndex = "marks"
	// ByFormerRepo is written only by [Store.PutMove].
	ByFormerRepo PlaceIndex = "repos"
)

func placeKey(by PlaceIndex, value string) string {
	return "places/" + string(by) + "/" + api.SafeName(value) + ".json"
}

// PutPlace stores a place under its name, its directory and its mark. Under a former value it stays as it was.
func (s *Store) PutPlace(ctx context.Context, p Place) error {
	// The mark goes last: until it has, a client that was cut short does it all again.
	for _, index := range []struct {
		by    PlaceIndex
		value string
	}{{ByName, p.Name}, {ByDir, p.Dir}, {ByMark, p.Mark}} {
		if index.value == "" {
			continue
		}
		if err := s.putRecord(ctx, placeKey(index.by, index.value), p); err != nil {
			return err
		}
	}
	return nil
}

// PutMove is PutPlace for a project whose repository was at another path.
func (s *Store) PutMove(ctx context.Context, formerRepo string, p Place) error {
	if err := s.putRecord(ctx, placeKey(ByFormerRepo, formerRepo), p); err != nil {
		return err
	}
	return s.PutPlace(ctx, p)
}

// Place returns the last place that was stored with that value, or the zero one.
func (s *Store) Place(ctx context.Context, by PlaceIndex, value string) (p Place, err error) {
	if value != "" {
		_, err = s.getRecord(ctx, placeKey(by, value), &p)
	}
	return p, err
}
