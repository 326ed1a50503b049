package roles

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/internal/decode"
)

// unsaved is the text that a file would have, if it were saved. A nil one changes nothing.
type unsaved struct {
	path string
	data []byte
}

// With returns the library as it would be if the role or listener file at path,
// which need not exist, held data. It writes nothing.
func (l *Library) With(path string, data []byte) *Library {
	return load(l.dir, l.homeDir, &unsaved{path, data}).JudgedBy(l.judge)
}

// BuiltInText returns the text of a built-in role, given the File of its [Report].
func BuiltInText(file string) (text string, found bool) {
	data, err := fs.ReadFile(builtIn, file)
	return string(data), err == nil
}

func (u *unsaved) in(dir string) bool {
	return u != nil && strings.HasPrefix(u.path, dir+string(filepath.Separator))
}

// read returns the text of the file at path.
func (u *unsaved) read(path string) (string, *decode.Problem) {
	if u != nil && u.path == path {
		return decode.Text(u.data)
	}
	return decode.ReadFile(os.DirFS(filepath.Dir(path)), filepath.Base(path))
}

// over puts it among the role files that were found in dir, if it belongs there.
func (u *unsaved) over(dir string, files []*file) []*file {
	if !u.in(dir) {
		return files
	}
	text, p := decode.Text(u.data)
	f := parseFile(u.path, text)
	if p != nil {
		f = brokenFile(u.path, p)
	}
	if i := slices.IndexFunc(files, func(f *file) bool { return f.role.File == u.path }); i >= 0 {
		return slices.Replace(files, i, i+1, f)
	}
	before := slices.IndexFunc(files, func(f *file) bool { return f.role.File > u.path })
	if before < 0 {
		before = len(files)
	}
	return slices.Insert(files, before, f)
}
