package store

import (
	"context"
	"errors"

	"github.com/baton/baton/api"
)

const formatKey = "format"

// CheckFormat refuses a store that a newer build has worked in.
func (s *Store) CheckFormat(ctx context.Context) error {
	record, err := s.read(ctx, formatKey)
	if errors.Is(err, errMissing) {
		return nil // No worker has used it.
	} else if err != nil {
		return err
	}
	return api.CheckFormat("the store "+s.name, record)
}

// RecordFormat marks the store as being in this build's format, unless it is in
// a newer one.
func (s *Store) RecordFormat(ctx context.Context) error {
	if err := s.CheckFormat(ctx); err != nil {
		return err
	}
	return s.write(ctx, formatKey, api.FormatRecord())
}
