package api

import (
	"strconv"
	"strings"
)

// Format is the version of everything that Baton keeps in a home and in a store.
// It rises when an earlier build would misread what this one writes.
const Format = 1

// FormatRecord is the content of the file in which a home or a store has [Format].
func FormatRecord() []byte { return []byte(strconv.Itoa(Format) + "\n") }

// CheckFormat refuses a record of a format that this build cannot read. place
// names the home or the store that the record is from.
func CheckFormat(place string, record []byte) error {
	text := strings.TrimSpace(strings.TrimPrefix(string(record), "\ufeff"))
	switch format, err := strconv.Atoi(text); {
	case err != nil || format < 1:
		return Errorf(CodeBadFile,
			"%s has %.40q in its file `format`, which is no version; restore that file from a backup, or write %d in it if no newer baton has been used here",
			place, text, Format)
	case format > Format:
		return Errorf(CodeBadFile,
			"%s has format %d, and this baton reads up to format %d, so it has changed nothing there; install the newer baton again, or restore a backup from before the upgrade",
			place, format, Format)
	}
	return nil
}
