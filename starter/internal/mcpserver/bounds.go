package mcpserver

import (
	"encoding/json"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// Sizes in JSON of the parts of a reply. Together they keep it under 40 KB, which
// Claude Code still hands to its model whole.
const (
	pageBytes = 16 << 10
	listBytes = 8 << 10
	lineBytes = 500
	maxNotes  = 4
)

// fit returns as many of the first items as take size bytes in JSON.
func fit[T any](items []T, size int) []T {
	for i, item := range items {
		if size -= len(lo.Must(json.Marshal(item))) + len(","); size < 0 {
			return items[:i]
		}
	}
	return items
}

// page returns a part of text, and the offset of the next if there is one.
func page(text string, offset uint32) (part string, next int, err error) {
	if int(offset) > len(text) {
		return "", 0, api.Errorf(api.CodeBadArgument, "offset %d is past the end of the text, which has %d bytes", offset, len(text))
	}
	start := len(api.Head(text, int(offset)))
	if part = api.Clip(text[start:], pageBytes); part == text[start:] {
		return part, 0, nil
	}
	part = strings.TrimSuffix(part, "…")
	return part, start + len(part), nil
}
