package store

import (
	"context"
	"fmt"
	"net/url"
	"strings"
)

// Open opens the store at a URL, s3://bucket or file:///dir, or in a directory. It
// neither creates the place nor looks at it: while that is missing, every call fails
// with an [Outage]. See [Store.Probe].
func Open(place string) (*Store, error) {
	s := &Store{remote: strings.Contains(place, "://"), health: &health{}}
	s.health.open, s.health.close = context.WithCancel(context.Background())
	if !s.remote {
		s.name, s.medium = place, directory(place)
	} else if err := s.openURL(place); err != nil {
		return nil, fmt.Errorf("open the store %s: %w", s.name, err)
	}
	return s, nil
}

func (s *Store) openURL(place string) error {
	u, err := url.Parse(place)
	if err != nil {
		return err
	}
	if s.name = u.Scheme + "://" + u.Host + u.Path; u.Scheme == "file" {
		s.medium = directory(u.Path)
	} else {
		s.medium, err = openBucket(*u)
	}
	return err
}

// Remote reports whether the store was named by a URL, which means that those who
// use it share no disk.
func (s *Store) Remote() bool { return s.remote }

// Close releases the store, and ends the calls that wait for it.
func (s *Store) Close() error {
	s.health.close()
	return s.medium.close()
}
