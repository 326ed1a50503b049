package taskrole

import (
	"context"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/store"
)

// JoinPath returns the PATH of a run that a shell starts, or goes on with. What an earlier
// shell gave it comes after, so that no program goes missing.
func JoinPath(ctx context.Context, blobs *store.Store, shell api.Text, earlier string) (string, error) {
	path, err := blobs.Text(ctx, shell)
	return strings.Join(lo.Union(filepath.SplitList(path), filepath.SplitList(earlier)), string(filepath.ListSeparator)), err
}

// WithPath returns a stored snapshot that is as the one at ref, but for a shell's PATH.
func WithPath(ctx context.Context, blobs *store.Store, ref string, shell api.Text) (string, error) {
	// The store has more of a snapshot than its type does.
	var fields map[string]json.RawMessage
	if err := blobs.GetJSON(ctx, ref, &fields); err != nil {
		return "", err
	}
	var earlier string
	_ = json.Unmarshal(fields["path"], &earlier) // It may have none.
	path, err := JoinPath(ctx, blobs, shell, earlier)
	if err != nil || path == earlier {
		return ref, err
	}
	fields["path"] = lo.Must(json.Marshal(path))
	return blobs.PutJSON(ctx, fields)
}
