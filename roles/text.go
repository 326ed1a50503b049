package roles

import (
	"errors"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/baton/baton/api"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// readText returns a file's text with no byte-order mark and \n line ends.
func readText(fsys fs.FS, name string) (string, *problem) {
	// Opening a named pipe would wait for a writer, so look first.
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return "", unreadable(err)
	}
	if !info.Mode().IsRegular() {
		return "", badFile(position{}, "is not a regular file; replace it with one")
	}
	if info.Size() == 0 {
		return "", nil // So say the files of /proc, which may never end or never answer.
	}
	f, err := fsys.Open(name)
	if err != nil {
		return "", unreadable(err)
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, api.MaxFileBytes+1))
	if err != nil {
		return "", unreadable(err)
	}
	return decodeText(data)
}

func decodeText(data []byte) (string, *problem) {
	if len(data) > api.MaxFileBytes {
		return "", tooLarge(position{}, "is larger than 1 MiB; move the bulk to another file and tell the agent to read that")
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", unreadable(err)
	}
	text := lineEnds.Replace(string(data))
	number := 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", badFile(position{line: number}, "this line is not UTF-8 text; save the file as UTF-8")
		}
	}
	return text, nil
}

func unreadable(err error) *problem {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err // the message already starts with the path
	}
	return badFile(position{}, "cannot be read: %v; check the path and its permissions", err)
}
