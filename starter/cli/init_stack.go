package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os/exec"
	"regexp"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// A stack is what a project's files say of how it is built and tested. Its commands
// are lines for the shell, and hold no text from those files.
type stack struct {
	language, setup, verify string
	// cache is what the setup makes.
	cache []string
}

// detectStack joins the stacks that a project has at its top. A Makefile's test
// target is the project's own word, so it replaces their tests.
func detectStack(project fs.FS) stack {
	top := projectFiles{project}
	found := []stack{
		lo.Ternary(top.has("go.mod"), stack{language: "Go", verify: "go vet ./... && go test ./..."}, stack{}),
		lo.Ternary(top.has("Cargo.toml"), stack{language: "Rust", verify: "cargo test"}, stack{}),
		top.node(), top.python(),
	}
	join := func(separator string, field func(stack) string) string {
		return strings.Join(lo.Compact(lo.Map(found, func(s stack, _ int) string { return field(s) })), separator)
	}
	all := stack{
		language: join(" and ", func(s stack) string { return s.language }),
		setup:    join(" && ", func(s stack) string { return s.setup }),
		verify:   join(" && ", func(s stack) string { return s.verify }),
		cache:    lo.FlatMap(found, func(s stack, _ int) []string { return s.cache }),
	}
	for _, target := range []string{"check", "test"} {
		rule := regexp.MustCompile(`(?m)^(?:[\w.-]+ +)*` + target + `(?: +[\w.-]+)* *::?(?:[^:=]|$)`)
		if rule.Match(top.read("GNUmakefile", "Makefile", "makefile")) {
			all.verify = "make " + target
		}
	}
	return all
}

// missingProgram names a program of the stack's that this machine lacks, if any.
func (s stack) missingProgram() string {
	for _, line := range lo.Compact(strings.Split(s.setup+" && "+s.verify, " && ")) {
		program, _ := lo.Find(strings.Fields(line), func(word string) bool { return !strings.Contains(word, "=") })
		// One with a slash is the setup's to make.
		if _, err := exec.LookPath(program); err != nil && !strings.Contains(program, "/") {
			return program + " is not on the PATH"
		}
	}
	return ""
}

// briefing is a paragraph for the end of a system prompt.
func (s stack) briefing() string {
	if s.verify == "" {
		return ""
	}
	uses := lo.Ternary(s.language == "", "", " uses "+s.language+", and")
	return fmt.Sprintf("\n\nThis project%s is checked with `%s`. A change is finished only when that passes.", uses, s.verify)
}

type projectFiles struct{ fs.FS }

func (p projectFiles) has(names ...string) bool {
	return lo.SomeBy(names, func(name string) bool { return lo.T2(fs.Stat(p.FS, name)).B == nil })
}

// read joins those of the files that are ordinary ones. Those of /proc, which may never end, have no size.
func (p projectFiles) read(names ...string) (text []byte) {
	for _, name := range names {
		if info, err := fs.Stat(p.FS, name); err == nil && info.Mode().IsRegular() && info.Size() > 0 && info.Size() <= api.MaxFileBytes {
			data, _ := fs.ReadFile(p.FS, name)
			text = append(append(text, bytes.TrimPrefix(data, []byte("\ufeff"))...), '\n')
		}
	}
	return text
}

func (p projectFiles) node() stack {
	var manifest struct{ Scripts, Dependencies, DevDependencies map[string]string }
	_ = json.Unmarshal(p.read("package.json"), &manifest) // One that is broken has no test.
	if test := manifest.Scripts["test"]; test == "" || strings.Contains(test, "no test specified") {
		return stack{}
	}
	s := stack{language: "Node.js", verify: "npm test", cache: []string{"node_modules"}}
	switch {
	case p.has("pnpm-lock.yaml"):
		s.setup, s.verify = "pnpm install --frozen-lockfile", "pnpm test"
	case p.has("yarn.lock") && p.has(".yarnrc.yml"):
		s.setup, s.verify = "yarn install --immutable", "yarn test"
		s.cache = append(s.cache, ".yarn", ".pnp.*")
	case p.has("yarn.lock"):
		s.setup, s.verify = "yarn install --frozen-lockfile", "yarn test"
	case p.has("bun.lock", "bun.lockb"):
		s.language, s.setup, s.verify = "Bun", "bun install --frozen-lockfile", "bun run test"
	case p.has("package-lock.json", "npm-shrinkwrap.json"):
		s.setup = "npm ci"
	case len(manifest.Dependencies)+len(manifest.DevDependencies) > 0:
		s.setup = "npm install --no-package-lock"
	default:
		s.cache = nil
	}
	if s.setup != "" && p.has(".husky") { // Its install script writes there.
		s.cache = append(s.cache, ".husky/_")
	}
	return s
}
