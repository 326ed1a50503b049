package store

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/api"
)

const logsPrefix = "logs/"

func logPrefix(task string) string { return logsPrefix + task + "/" }

// PutLog stores part n of one attempt's transcript. A blob cannot be appended
// to, so a transcript is a series of parts whose names sort in order.
func (s *Store) PutLog(ctx context.Context, task string, attempt, n int, events []api.Event) error {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	for _, e := range events {
		if err := enc.Encode(e); err != nil {
			return err
		}
	}
	return s.write(ctx, fmt.Sprintf("%s%06d-%08d.jsonl", logPrefix(task), attempt, n), buf.Bytes())
}

// ReadLog calls visit for each event of a task's transcript that comes after
// the cursor, and returns the cursor to go on from. The first cursor is "".
func (s *Store) ReadLog(ctx context.Context, task, cursor string, visit func(api.Event) error) (string, error) {
	parts, err := s.keys(ctx, logPrefix(task), ".jsonl")
	if cursor == "" && err == nil {
		// In this order, a part that is being set aside is in one list or both.
		var aside []Object
		aside, err = s.list(ctx, asidePrefix+logPrefix(task))
		for _, o := range aside {
			if strings.HasSuffix(o.Home(), ".jsonl") {
				parts = append(parts, o.Home())
			}
		}
		slices.Sort(parts)
	}
	for _, part := range parts {
		if part <= cursor {
			continue
		}
		if err := s.readPart(ctx, part, visit); err != nil {
			return cursor, err
		}
		cursor = part
	}
	return cursor, err
}

func (s *Store) readPart(ctx context.Context, key string, visit func(api.Event) error) error {
	data, err := s.readBack(ctx, key, -1)
	if err != nil {
		return err
	}
	for line := range bytes.Lines(data) {
		var e api.Event
		if err := json.Unmarshal(line, &e); err != nil {
			return fmt.Errorf("transcript part %s: %w", key, err)
		}
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}
