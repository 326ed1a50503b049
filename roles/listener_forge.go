package roles

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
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

func (v value) label() string {
	label := v.word()
	if v.kind == kindText && (label == "" || strings.Contains(label, ",") || api.Clip(api.Title(label), api.MaxLabelBytes) != label) {
		v.fail("write one label of at most %d bytes, without a comma", api.MaxLabelBytes)
	}
	return label
}

func (v value) authors() []string {
	return lo.Map(v.list(), func(name string, _ int) string {
		if name = strings.TrimPrefix(name, "@"); name == "" || name != anyone && strings.ContainsAny(name, "*/@ \t\r\n") {
			v.fail(`%q is not a user; write the name that they log in with, or "*" for anyone`, api.Title(name))
		}
		return name
	})
}

var issueActionKeys = newTable([]key[Watch]{
	{name: "role", set: func(w *Watch, v value) { w.Role = v.word() }},
	{name: "priority", set: func(w *Watch, v value) { w.Priority = new(v.priority()) }},
})

// issueAction reads the action of a forge listener. The board starts the tasks,
// from the role's own file, so nothing can be laid over the role.
func (l *Library) issueAction(f *listenerFile, v value, settings Settings) {
	for _, field := range v.fields {
		_, ofTask := taskKeys.find(field.key)
		if _, ofIssue := issueActionKeys.find(field.key); ofTask && !ofIssue {
			v.child(field.key, field.value).fail("a forge listener adds issues, which take only a role and a priority; move this to the role's file")
			return
		}
	}
	role := issueActionKeys.decode(v, &f.Watch, unknownFails)["role"]
	if len(f.errors) > 0 {
		return
	}
	if f.Watch.Role == "" {
		v.fail("has no role; name the one that works on the issues")
		return
	}
	s, err := l.Snapshot(f.Watch.Role, settings)
	if err != nil {
		f.add(&problem{role.position, api.AsError(err).Code, role.path + ": " + err.Error()})
		return
	}
	root := s.Root()
	if len(s.Roles[0].Team) == 0 && !slices.Contains(root.Grant.Tools, api.PermCreatePR) {
		role.warn("%s may not open a pull request, so its work stays on a local branch; add create_pr to its permissions", root.Name)
	}
	s.Warnings = append(f.messages(f.warnings), s.Warnings...)
	f.Watch.Role, f.Snapshot = root.Name, s
}
