package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/api"
)

// PutRecord stores v as JSON under a key of the caller's, which ends in ".json".
func (s *Store) PutRecord(ctx context.Context, key string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return s.write(ctx, key, data)
}

// Record decodes what [Store.PutRecord] stored into v, and reports whether there was one.
func (s *Store) Record(ctx context.Context, key string, v any) (found bool, err error) {
	data, err := s.read(ctx, key)
	if errors.Is(err, errMissing) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, json.Unmarshal(data, v)
}

// Records returns the records whose keys start with prefix, in the order of their keys.
func Records[T any](ctx context.Context, s *Store, prefix string) (records []T, err error) {
	keys, err := s.keys(ctx, prefix, ".json")
	for _, key := range keys {
		var record T
		if found, err := s.Record(ctx, key, &record); err != nil {
			return nil, err
		} else if found {
			records = append(records, record)
		}
	}
	return records, err
}

func closedPrefix(board string) string { return "boards/" + board + "/closed/" }

func closedKey(board string, issue int) string {
	return fmt.Sprintf("%s%09d.json", closedPrefix(board), issue)
}

// PutClosed stores a closed issue of the board with the given key.
func (s *Store) PutClosed(ctx context.Context, board string, c api.Card) error {
	if c.From.Number != 0 {
		if err := s.PutRecord(ctx, madeFromKey(board, c.From), c.ID); err != nil {
			return err
		}
	}
	return s.PutRecord(ctx, closedKey(board, c.ID), c)
}

// Closed returns a closed issue.
func (s *Store) Closed(ctx context.Context, board string, issue int) (c api.Card, found bool, err error) {
	found, err = s.Record(ctx, closedKey(board, issue), &c)
	return c, found, err
}

// AllClosed returns a board's closed issues, by number.
func (s *Store) AllClosed(ctx context.Context, board string) ([]api.Card, error) {
	return Records[api.Card](ctx, s, closedPrefix(board))
}

func commentPrefix(board string, issue int) string {
	return fmt.Sprintf("boards/%s/comments/%d/", board, issue)
}

// PutComment stores a comment under the ID of the request that made it, so that
// a repeated request adds no second one.
func (s *Store) PutComment(ctx context.Context, board string, issue int, request string, c api.Comment) error {
	return s.PutRecord(ctx, commentPrefix(board, issue)+api.SafeName(request)+".json", c)
}

// Comments returns an issue's comments, oldest first.
func (s *Store) Comments(ctx context.Context, board string, issue int) ([]api.Comment, error) {
	comments, err := Records[api.Comment](ctx, s, commentPrefix(board, issue))
	slices.SortStableFunc(comments, func(a, b api.Comment) int { return a.Time.Compare(b.Time) })
	return comments, err
}
