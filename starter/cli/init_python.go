package cli

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/samber/lo"
)

// Where projects declare what their tests need. Only these names reach a command.
var (
	requirementFiles = []string{
		"requirements.txt", "requirements-dev.txt", "requirements_dev.txt", "dev-requirements.txt",
		"requirements-test.txt", "requirements_test.txt", "test-requirements.txt", "requirements/dev.txt", "requirements/test.txt",
	}
	testGroups = []string{"dev", "test", "tests", "testing"}
)

// python gives a project an environment in .venv, which Baton puts first on the PATH of
// its agents and its check.
func (p projectFiles) python() stack {
	manifest := p.read("pyproject.toml")
	declared := append(p.read(append([]string{"setup.cfg", "setup.py", "tox.ini"}, requirementFiles...)...), manifest...)
	pytest := bytes.Contains(declared, []byte("pytest")) || p.has("pytest.ini", "conftest.py", "tests/conftest.py")
	extras, groups := groupsIn(manifest, "project.optional-dependencies"), groupsIn(manifest, "dependency-groups")

	// setuptools describes an editable install beside the package's source.
	s := stack{language: "Python", cache: []string{".venv", "*.egg-info"}}
	switch {
	case p.has("uv.lock"):
		s.setup, s.verify = "uv sync --frozen"+flags("--extra", extras)+flags("--group", lo.Without(groups, "dev")), "uv run pytest"
	case p.has("poetry.lock") || table(manifest, "tool.poetry") != nil:
		s.setup, s.verify = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"+flags("--extras", extras), "poetry run pytest"
	default:
		wanted := flags("-r", lo.Filter(requirementFiles, func(name string, _ int) bool { return p.has(name) })) + flags("--group", groups)
		if table(manifest, "project") != nil || p.has("setup.py") {
			wanted += lo.Ternary(len(extras) == 0, " -e .", " -e '.["+strings.Join(extras, ",")+"]'")
		}
		if wanted += lo.Ternary(pytest, " pytest", ""); wanted == "" {
			return stack{}
		}
		const pip = " && .venv/bin/pip install"
		// The pip that comes with Python may be older than dependency groups.
		s.setup, s.verify = "python3 -m venv .venv"+lo.Ternary(len(groups) > 0, pip+" 'pip>=25.1'", "")+pip+wanted, "python3 -m pytest"
	}
	s.verify = lo.Ternary(pytest, s.verify, "")
	return s
}

func flags(flag string, values []string) string {
	return strings.Join(lo.Map(values, func(value string, _ int) string { return " " + flag + " " + value }), "")
}

// table returns a table of a TOML file with its heading, or nil.
func table(toml []byte, name string) []byte {
	return regexp.MustCompile(`(?ms)^[ \t]*\[` + regexp.QuoteMeta(name) + `\].*?(^[ \t]*\[|\z)`).Find(toml)
}

// groupsIn returns the [testGroups] that are keys of a table.
func groupsIn(toml []byte, name string) []string {
	return lo.Filter(testGroups, func(group string, _ int) bool {
		return regexp.MustCompile(`(?m)^[ \t]*"?` + group + `"?[ \t]*=`).Match(table(toml, name))
	})
}
