package roles

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// file is a role file and what is wrong with it. The role of a broken file has
// a name and whatever else could be read, and must not run.
type file struct {
	decoder
	role *Role
	team position // of the team key's value
	// alias is a second name that a file too broken to parse may have meant.
	alias string
	// inherited has the warnings of the role that a task is laid over.
	inherited []string
	unsaved   *unsaved // read in place of the disk if it has this file's path; may be nil
}

var extensions = []string{".md", ".markdown", ".yaml", ".yml", ".json"}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// newFile returns a role named after its file.
func newFile(path string) *file {
	return &file{role: &Role{Name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), File: path}}
}

func brokenFile(path string, p *problem) *file {
	f := newFile(path)
	f.add(p)
	return f
}

// readFile reads the role that is called name in fsys, and path in messages.
func readFile(fsys fs.FS, name, path string) *file {
	text, p := readText(fsys, name)
	if p != nil {
		return brokenFile(path, p)
	}
	return parseFile(path, text)
}

// nameLine finds the name in a file that does not parse.
var nameLine = regexp.MustCompile(`(?im)(?:^[ \t]*|[{,]\s*)["']?name["']?[ \t]*:[ \t]*["']?([^"',#}\n]+)`)

func parseFile(path, text string) *file {
	f := newFile(path)
	r, stem := f.role, f.role.Name
	root, body := f.parse(text)
	if root == nil {
		if m := nameLine.FindStringSubmatch(text); m != nil && validName(strings.TrimSpace(m[1])) {
			r.Name, f.alias = strings.TrimSpace(m[1]), stem
		}
		return f
	}
	set := f.decodeRole(root, r)
	if body != "" {
		f.checkRepeats(position{line: 1}, "the body", r.SystemPrompt+body)
	}
	r.SystemPrompt = strings.TrimSpace(r.SystemPrompt + "\n\n" + strings.TrimSpace(body))
	if r.Name = cmp.Or(r.Name, stem); !validName(r.Name) {
		at := position{line: 1}
		if name := set["name"]; name.present() {
			at = name.position
		}
		f.fail(at, "name", "write one line of at most %d bytes", maxNameBytes)
		r.Name = stem
	}
	if team := set["team"]; team.present() {
		f.team = team.position
	}
	if r.dropsPrompt() {
		set["prompt_template"].warn(dropsPromptWarning)
	}
	return f
}

// parse returns the file's keys, which are nil after an error, and its body.
func (f *file) parse(text string) (*node, string) {
	var root *node
	var p *problem
	switch ext := extension(f.role.File); {
	case !slices.Contains(extensions, ext):
		p = badFile(position{}, "is not a role file; end its name with .md, .yaml, .yml or .json")
	case blank(text):
		p = badFile(position{line: 1}, "the file is empty; describe a role in it, or remove it")
	case ext == ".json":
		root, p = parseJSON(text)
	case ext == ".yaml" || ext == ".yml":
		root, p = parseYAML(text)
	default:
		return f.markdown(text)
	}
	if p != nil {
		f.add(p)
	}
	return root, ""
}

// messages words problems in the order of their lines. It is never nil.
func (f *file) messages(problems []*problem) []string {
	sorted := slices.SortedStableFunc(slices.Values(problems), func(a, b *problem) int { return a.line - b.line })
	return lo.Map(sorted, func(p *problem, _ int) string { return p.in(f.role.File) })
}

// refusal joins problems into one error.
func (f *file) refusal(problems []*problem) error {
	return api.Errorf(problems[0].code, "%s", strings.Join(f.messages(problems), "\n"))
}
