package roles

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// dispatchLine finds the dispatch key in a file that does not parse.
var dispatchLine = regexp.MustCompile(`(?im)(^|[{,])[ \t]*["']?dispatch["']?[ \t]*:`)

// Dispatched returns the names of the roles that have a dispatch key. A broken
// file that may have one is an error, so that a slip never stops a dispatcher.
func (l *Library) Dispatched() (names []string, err error) {
	for _, f := range l.winners() {
		switch {
		case len(f.errors) > 0 && l.mayDispatch(f):
			return nil, f.refusal(f.errors)
		case f.role.Dispatch != nil:
			names = append(names, f.role.Name)
		}
	}
	return names, nil
}

func (l *Library) mayDispatch(f *file) bool {
	text, p := readText(os.DirFS(filepath.Dir(f.role.File)), filepath.Base(f.role.File))
	if p != nil {
		// Claude Code's directory is not Baton's to insist on.
		return !strings.HasPrefix(f.role.File, filepath.Join(l.dir, ".claude"))
	}
	return f.role.Dispatch != nil || dispatchLine.MatchString(text)
}
