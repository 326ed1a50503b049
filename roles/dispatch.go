package roles

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/decode"
)

var triggers = []string{string(api.TriggerOpen), string(api.TriggerReview), string(api.TriggerIdle), string(api.TriggerAlways)}

var dispatchKeys = decode.Keys{
	{Name: "trigger", Type: decode.OneOf(triggers...), Doc: "What starts a task.", Need: "add one of " + strings.Join(triggers, ", ")},
	{Name: "max", Type: decode.Whole(0, api.MaxChildren), Doc: "How many of its tasks run at once."},
	{Name: "pre_claim", Type: decode.Flag, Doc: "Claim an issue before the task starts."},
	{Name: "label", Type: decode.Word, Doc: "Only issues with this label."},
}

func dispatch(v decode.Value) (d Dispatch) {
	dispatchKeys.Decode(v, &d, decode.UnknownWarns)
	return d
}

// dispatchLine finds the dispatch key in a file that does not parse.
var dispatchLine = regexp.MustCompile(`(?im)(^|[{,])[ \t]*["']?dispatch["']?[ \t]*:`)

// Dispatched returns the names of the roles that have a dispatch key. A broken
// file that may have one is an error, so that a slip never stops a dispatcher.
func (l *Library) Dispatched() (names []string, err error) {
	for _, f := range l.winners() {
		switch {
		case len(f.Errors) > 0 && l.mayDispatch(f):
			return nil, f.refusal(f.Errors)
		case f.role.Dispatch != nil:
			names = append(names, f.role.Name)
		}
	}
	return names, nil
}

func (l *Library) mayDispatch(f *file) bool {
	text, p := decode.ReadFile(os.DirFS(filepath.Dir(f.role.File)), filepath.Base(f.role.File))
	if p != nil {
		// Claude Code's directory is not Baton's to insist on.
		return !strings.HasPrefix(f.role.File, filepath.Join(l.dir, ".claude"))
	}
	return f.role.Dispatch != nil || dispatchLine.MatchString(text)
}
