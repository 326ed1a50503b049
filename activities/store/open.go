package store

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	_ "gocloud.dev/blob/s3blob" // s3://
)

// Open opens the store at a URL, s3://bucket or file:///dir, or in a directory. It
// creates a directory that is missing, and does not call a bucket; see [Store.Probe].
func Open(place string) (_ *Store, err error) {
	s := &Store{remote: strings.Contains(place, "://"), health: &health{closed: make(chan struct{})}}
	if !s.remote {
		s.name, s.dir = place, place
	} else if err := s.openURL(place); err != nil {
		return nil, fmt.Errorf("open the blob store %s: %w", s.name, err)
	}
	if s.dir != "" {
		s.bucket, err = fileblob.OpenBucket(s.dir, &fileblob.Options{
			CreateDir:   true,
			DirFileMode: 0o700,
			NoTempDir:   true, // A rename is atomic only within one file system.
			Metadata:    fileblob.MetadataDontWrite,
		})
	}
	if err != nil {
		return nil, fmt.Errorf("open the blob store %s: %w", s.name, err)
	}
	return s, nil
}

func (s *Store) openURL(place string) error {
	u, err := url.Parse(place)
	if err != nil {
		return err
	}
	if s.name = u.Scheme + "://" + u.Host + u.Path; u.Scheme == "file" {
		s.dir = u.Path
		return nil
	}
	query := u.Query()
	orElse := func(name, value string) { query.Set(name, cmp.Or(query.Get(name), value)) }
	if prefix := strings.Trim(u.Path, "/"); prefix != "" {
		orElse("prefix", prefix+"/")
	}
	// A server other than Amazon's seldom has regions, a host for each bucket, or
	// the newest checksums.
	if query.Has("endpoint") {
		orElse("use_path_style", "true")
		orElse("region", cmp.Or(os.Getenv("AWS_REGION"), "us-east-1"))
		orElse("request_checksum_calculation", "when_required")
		orElse("response_checksum_validation", "when_required")
	}
	u.Path, u.RawQuery = "", query.Encode()
	s.bucket, err = blob.OpenBucket(context.Background(), u.String())
	return err
}

// Remote reports whether the store was named by a URL, which means that those who
// use it share no disk.
func (s *Store) Remote() bool { return s.remote }

// Close releases the store, and ends the calls that wait for it.
func (s *Store) Close() error {
	err := s.bucket.Close()
	if err == nil { // It fails the second time.
		close(s.health.closed)
	}
	return err
}
