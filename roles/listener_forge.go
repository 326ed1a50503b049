package roles

import (
	"slices"
	"strings"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/decode"
)

// anyone, among a listener's authors, stands for every user of the forge.
const anyone = "*"

// Watch is what a forge listener looks for, and the issues that it adds.
type Watch struct {
	Repo     string   `json:"repo,omitempty"` // default: the project's
	Label    string   `json:"label"`
	Authors  []string `json:"authors,omitempty"` // beside the collaborators
	Role     string   `json:"role"`
	Priority *int     `json:"priority,omitempty"`
}

// Admits reports whether the listener names a user among its authors.
func (w Watch) Admits(user string) bool {
	return slices.ContainsFunc(w.Authors, func(a string) bool { return a == anyone || strings.EqualFold(a, user) })
}

// forgeKeys are the keys of a source that only a forge has.
var forgeKeys = []string{"label", "repo", "authors"}

func label(v decode.Value) string {
	label := v.Word()
	if v.Kind == decode.KindText && (label == "" || strings.Contains(label, ",") || api.Clip(api.Title(label), api.MaxLabelBytes) != label) {
		v.Fail("write one label of at most %d bytes, without a comma", api.MaxLabelBytes)
	}
	return label
}

func author(v decode.Value, name string) string {
	if name = strings.TrimPrefix(name, "@"); name == "" || name != anyone && strings.ContainsAny(name, "*/@ \t\r\n") {
		v.Fail(`%q is not a user; write the name that they log in with, or "*" for anyone`, api.Title(name))
	}
	return name
}

var issueActionKeys = decode.Keys{{Name: "role", Type: decode.Word}, priorityKey}

// issueAction reads the action of a forge listener. The board starts the tasks,
// from the role's own file, so nothing can be laid over the role.
func (l *Library) issueAction(f *listenerFile, v decode.Value, settings Settings) {
	for _, field := range v.Fields {
		_, ofTask := taskKeys.Find(field.Key)
		if _, ofIssue := issueActionKeys.Find(field.Key); ofTask && !ofIssue {
			v.Child(field).Fail("a forge listener adds issues, which take only a role and a priority; move this to the role's file")
			return
		}
	}
	role := issueActionKeys.Decode(v, &f.Watch, decode.UnknownFails)["role"]
	if len(f.Errors) > 0 {
		return
	}
	if f.Watch.Role == "" {
		v.Fail("has no role; name the one that works on the issues")
		return
	}
	s, err := l.Snapshot(f.Watch.Role, settings)
	if err != nil {
		role.FailAs(api.AsError(err).Code, "%v", err)
		return
	}
	root := s.Root()
	if len(s.Roles[0].Team) == 0 && !slices.Contains(root.Grant.Tools, api.PermCreatePR) {
		role.Warn("%s may not open a pull request, so its work stays on a local branch; add create_pr to its permissions", root.Name)
	}
	s.Warnings = append(f.messages(f.Warnings), s.Warnings...)
	f.Watch.Role, f.Snapshot = root.Name, s
}
