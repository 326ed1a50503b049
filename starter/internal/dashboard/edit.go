package dashboard

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/google/renameio/v2"
	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/fspath"
	"github.com/baton/baton/roles"
	"github.com/baton/baton/starter"
)

// kind is a kind of file that can be edited, named as its directory in .baton is.
type kind string

const roleKind, listenerKind kind = "roles", "listeners"

const byteOrderMark = "\ufeff"

// newFiles says what a new file of each kind may be called, and how it starts.
var newFiles = map[kind]struct {
	names      string // a regular expression
	name, text string
}{
	roleKind: {
		`^\w[\w.-]{0,99}\.(md|yaml|yml|json)$`, "tester.md",
		"---\ndescription: Writes the tests that a change lacks.\nskills: [testing]\nbudget: 4\n---\nYou write tests. See each one fail before you trust it.\n",
	},
	listenerKind: {
		`^\w[\w.-]{0,99}\.(yaml|yml|json)$`, "nightly.yaml",
		"enabled: false\nsource: {type: cron, schedule: \"30 2 * * mon-fri\"}\naction:\n  role: researcher\n" +
			"  prompt_template: Find the dependencies of {{project_name}} that have security advisories.\n  budget: 2\n",
	},
}

type editPage struct {
	verdict       // without a File for a new one
	Kind          kind
	Name          string // that a new file is offered
	Text          string
	Version       string
	Copies        string // the file of the built-in role that a new one starts as
	Trusted       bool
	Discrepancies []string // between a listener's file and what runs
}

func kindIn(values url.Values) (kind, error) {
	k := kind(values.Get("kind"))
	if !lo.HasKey(newFiles, k) {
		return "", api.Errorf(api.CodeBadArgument, "the dashboard edits roles and listeners, not %q", api.Title(string(k)))
	}
	return k, nil
}

func (s *site) edit(ctx context.Context, query url.Values) (view, error) {
	k, err := kindIn(query)
	if err != nil {
		return view{}, err
	}
	f, err := s.files()
	if err != nil {
		return view{}, err
	}
	file := query.Get("file")
	p := editPage{Kind: k, Name: newFiles[k].name, Text: newFiles[k].text, Trusted: s.opts.Home.Trusts(f.Dir)}
	if text, builtIn := roles.BuiltInText(file); builtIn {
		p.Name, p.Text, p.Copies = filepath.Base(file), text, file
	} else if file != "" {
		if p.verdict, p.Text, err = f.read(k, file); err != nil {
			return view{}, err
		}
		p.Name, p.Version, p.Text = filepath.Base(file), digest(p.Text), strings.TrimPrefix(p.Text, byteOrderMark)
		if k == listenerKind {
			p.Discrepancies = s.discrepancies(ctx, f, file)
		}
	}
	return view{Title: p.Name, Section: string(k), Still: true, Data: p}, nil
}

func (f files) path(file string) string {
	return lo.Ternary(filepath.IsAbs(file), file, filepath.Join(f.Dir, file))
}

// read returns a file, if it is one of those that the project's roles or listeners come from.
func (f files) read(k kind, file string) (verdict, string, error) {
	v, listed := lo.Find(f.verdicts(f.Roles, k), func(v verdict) bool { return v.File == file })
	if !listed {
		return v, "", api.Errorf(api.CodeBadArgument, "%q is not among the files of the project's %s; it may have been moved", api.Title(file), k)
	}
	text, err := f.text(file)
	return v, text, err
}

func (f files) text(file string) (string, error) {
	var data []byte
	info, err := os.Stat(f.path(file))
	fits := err == nil && info.Mode().IsRegular() && info.Size() <= api.MaxFileBytes
	if fits && info.Size() > 0 { // Those of /proc, which may never end, have no size.
		data, err = os.ReadFile(f.path(file))
	}
	if err != nil || !fits || !utf8.Valid(data) {
		return "", api.Errorf(api.CodeBadFile, "%s cannot be read as UTF-8 text of at most 1 MiB; mend it in an editor", file)
	}
	return string(data), nil
}

// save writes a file, and applies it if the engine follows the project's files.
func (s *site) save(ctx context.Context, form url.Values) (reply, error) {
	k, err := kindIn(form)
	if err != nil {
		return reply{}, err
	}
	saved, version, err := s.write(ctx, k, form)
	if err != nil {
		return reply{}, err
	}
	r := reply{Version: version, Message: "Saved " + saved.File + "."}
	// A listener's page says what runs, which this may change.
	if form.Get("file") == "" || k == listenerKind {
		r.Location = "edit?" + url.Values{"kind": {string(k)}, "file": {saved.File}}.Encode()
	}
	// Listeners keep the roles that they were applied with, so a role needs this too.
	o, err := s.overview(ctx)
	if err == nil && (o != nil || k == listenerKind) {
		if _, err = s.client.Apply(starter.WithIntent(ctx, api.Intent{}), s.dir); err == nil {
			r.Message = "Saved and applied " + saved.File + "."
		}
	}
	if err != nil {
		r.Message += "\nIt is not applied: " + err.Error()
	}
	r.Message = strings.Join(append([]string{r.Message}, saved.Warnings...), "\n")
	return r, nil
}

// write replaces or creates a file, whole, or else writes nothing.
func (s *site) write(ctx context.Context, k kind, form url.Values) (saved verdict, version string, err error) {
	s.saving.Lock()
	defer s.saving.Unlock()
	f, err := s.files()
	if err != nil {
		return saved, "", err
	}
	if !s.opts.Home.Trusts(f.Dir) {
		return saved, "", api.Errorf(api.CodeUntrustedProject, "the project is not trusted, so nothing was saved; read its files, then run `baton trust` in %s", f.Dir)
	}
	file, text := form.Get("file"), typed(form)
	if file == "" {
		file, err = f.vacancy(k, strings.TrimSpace(form.Get("name")), text)
	} else {
		text, err = f.replacement(k, file, form.Get("version"), text)
	}
	if err == nil {
		saved, err = s.vet(ctx, f, edit{k, file, text, form.Get("copies")})
	}
	if err != nil {
		return saved, "", err
	}
	path := fspath.Real(f.path(file)) // A link to a shared role stays a link.
	if err = os.MkdirAll(filepath.Dir(path), 0o755); err == nil {
		err = renameio.WriteFile(path, []byte(text), 0o644, renameio.WithTempDir(filepath.Dir(path)))
	}
	if err != nil {
		return saved, "", api.Errorf(api.CodeBadFile, "%s cannot be written (%v); check its permissions", file, err)
	}
	return saved, digest(text), nil
}

// vacancy returns the place of a new file. One that has that very text is a repeat's.
func (f files) vacancy(k kind, name, text string) (string, error) {
	if !regexp.MustCompile(newFiles[k].names).MatchString(name) {
		return "", api.Errorf(api.CodeBadArgument, "%q will not do as the file's name; give one like %s, with no directory", api.Title(name), newFiles[k].name)
	}
	file := filepath.Join(".baton", string(k), name)
	if _, current, err := f.read(k, file); err == nil && current == text {
		return file, nil
	}
	if _, err := os.Lstat(f.path(file)); !errors.Is(err, fs.ErrNotExist) {
		return "", api.Errorf(api.CodeNotAllowed, "%s exists, so nothing was saved; edit that file, or choose another name", file)
	}
	return file, nil
}

// replacement returns text with the line ends and the mark of the file, if that is
// still the version that the person was shown.
func (f files) replacement(k kind, file, version, text string) (string, error) {
	_, current, err := f.read(k, file)
	if err != nil {
		return "", err
	}
	if strings.Contains(current, "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	text = lo.Ternary(strings.HasPrefix(current, byteOrderMark), byteOrderMark, "") + text
	if digest(current) != version && current != text { // A repeat finds its own text.
		return "", api.Errorf(api.CodeNotAllowed, "%s has changed since this page read it, so nothing was saved; copy your text, reload the page and edit again", file)
	}
	return text, nil
}
