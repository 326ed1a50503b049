package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
)

const probePrefix = "probes/"

// Probe writes an object, reads it back and deletes it. Its error says which of
// these the store refused, and why.
func (s *Store) Probe(ctx context.Context) error {
	ctx = Hurry(ctx)
	key := probePrefix + rand.Text()
	if err := s.write(ctx, key, []byte(key)); err != nil {
		return err
	}
	data, err := s.read(ctx, key)
	if err == nil && !bytes.Equal(data, []byte(key)) {
		err = fmt.Errorf("read from the store: %s is not what was just written there", key)
	}
	return errors.Join(err, s.remove(ctx, key))
}
