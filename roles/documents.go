package roles

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/decode"
)

// Document is a file of the project that agents are given in their prompt.
type Document struct {
	Path string `json:"path"` // relative to the project
	Text string `json:"text"`
}

// readDocuments reads the instructions, and the skills of every role. A skill that
// cannot be read is an error only if one of the needed roles has it.
func (s *Snapshot) readDocuments(needed []*Role) error {
	dir, err := filepath.Abs(s.Project)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	var root *os.Root
	if err == nil {
		root, err = os.OpenRoot(dir)
	}
	if err != nil {
		return api.Errorf(api.CodeProjectNotFound, "%s", decode.Unreadable(err).In(s.Project))
	}
	defer func() { _ = root.Close() }()

	for _, path := range s.Settings.Instructions {
		if !filepath.IsLocal(path) {
			return api.Errorf(api.CodeBadFile, "the instructions setting lists %q, which is not inside the project; give a path relative to %s", path, s.Project)
		}
		text, err := s.readDocument(root, path)
		if err != nil {
			return err
		}
		// CLAUDE.md is often a link to AGENTS.md, or a copy of it.
		if text != "" && !slices.ContainsFunc(s.Instructions, func(d Document) bool { return d.Text == text }) {
			s.Instructions = append(s.Instructions, Document{path, text})
		}
	}

	for _, name := range lo.Uniq(lo.FlatMap(s.Roles, func(r *Role, _ int) []string { return r.Skills })) {
		if !validName(name) || name == "." || name == ".." || strings.ContainsAny(name, `/\`) {
			continue // a label, such as CI/CD
		}
		path := filepath.Join(".claude", "skills", name, "SKILL.md")
		text, err := s.readDocument(root, path)
		if err != nil {
			if slices.ContainsFunc(needed, func(r *Role) bool { return slices.Contains(r.Skills, name) }) {
				return err
			}
			s.Warnings = append(s.Warnings, err.Error()+"; until then no helper is given this skill")
		}
		if text != "" {
			s.Skills = lo.Assign(s.Skills, map[string]Document{name: {path, text}})
		}
	}
	return nil
}

// readDocument returns nothing for a file that is missing, or that links out
// of the project: a repository must not get the user's files sent to a model.
func (s *Snapshot) readDocument(root *os.Root, path string) (string, error) {
	shown := filepath.Join(s.Project, path)
	// A Root refuses every absolute link, even one that stays inside it.
	target, err := filepath.EvalSymlinks(filepath.Join(root.Name(), path))
	if missing(err) {
		return "", nil
	}
	if err != nil {
		return "", api.Errorf(api.CodeBadFile, "%s", decode.Unreadable(err).In(shown))
	}
	inside, err := filepath.Rel(root.Name(), target)
	if err != nil || !filepath.IsLocal(inside) {
		s.Warnings = append(s.Warnings, shown+": links to a file outside the project, so no agent is given it; copy the file in")
		return "", nil //nolint:nilerr // A path with no relative form is outside too.
	}
	text, p := decode.ReadFile(root.FS(), filepath.ToSlash(inside))
	if p != nil {
		return "", api.Errorf(p.Code, "%s", p.In(shown))
	}
	return strings.TrimSpace(text), nil
}
