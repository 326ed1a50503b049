package agent

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"github.com/samber/lo"

	"github.com/baton/baton/roles"
)

// A configurable is a backend whose CLI a person sets up with files.
type configurable interface {
	// home returns the directory of the user's own files, when env is the CLI's environment.
	home(env []string) string
	// read fills in the layers of a setup.
	read(*Setup) error
	// login reads how the CLI reaches its model now.
	login(*Setup) (login, error)
	// account says what a CLI with this environment logs in with, or else the remedy.
	account(s *Setup, env []string) (what string, ok bool)
	// calls returns the URLs or the hosts of the CLI's model and of its login.
	calls(Turn) []string
}

func configurableOf(b Backend) (c configurable, kind string) {
	switch b := b.(type) {
	case extended:
		c, _ = b.Backend.(configurable)
		return c, b.custom.Kind
	case acpBackend:
		c, _ = b.dialect.(configurable)
		return c, "gemini"
	}
	return nil, ""
}

// Start is where a person would start a CLI.
type Start struct {
	Dir     string // the project, on this machine
	Trusted bool
	// Environ is the worker's environment, and RoleEnv is laid over it.
	Environ []string
	RoleEnv map[string]string
	// Documents are the files of the instructions setting. NoDocuments is set if it lists none.
	Documents   []roles.Document
	NoDocuments bool
}

func (p Start) env() []string { return slices.Concat(p.Environ, entries(p.RoleEnv)) }

// Setup is what a person has configured for one CLI, less all that would widen a role.
// The zero Setup gives the agent nothing.
type Setup struct {
	// Top is the top of the checkout, where the setup was read, and Subdir the project in it.
	Top     string `json:"top"`
	Subdir  string `json:"subdir,omitempty"`
	Trusted bool   `json:"trusted,omitempty"`
	// Project has paths that are relative to Top. It travels with the tree of tasks.
	Project layer `json:"project"`
	// Rules are the deny rules of every file, so that they hold on every worker.
	Rules []string `json:"rules,omitempty"`
	// OwnRef names the user's own layer. That may hold a secret anywhere, so it
	// stays on the machine that read it.
	OwnRef string `json:"own"`

	own   layer // has absolute paths
	start Start
	login login
	// hooksOff has the keys of the hooks that the user has switched off in Codex.
	hooksOff []string
}

// A layer is the part of a setup that is the project's, or the user's own.
type layer struct {
	// Home is the CLI's directory, in the user's layer.
	Home string `json:"home,omitempty"`
	// Files are for the CLI to load, and Scripts for its hooks to run.
	Files   frozenFiles `json:"files,omitempty"`
	Scripts frozenFiles `json:"scripts,omitempty"`
	// Told lists the instruction files that the agent has from its start, and Extra
	// those that its CLI would not find by itself.
	Told  []string `json:"told,omitempty"`
	Extra []string `json:"extra,omitempty"`
	Hooks hooks    `json:"hooks,omitempty"`
	// Plugins are the directories of those among Files.
	Plugins []string `json:"plugins,omitempty"`
	// Env has the variables that are no part of the login.
	Env map[string]string `json:"env,omitempty"`
	// Settings are by the name of the file that they are for.
	Settings map[string]object `json:"settings,omitempty"`

	// Unused is what no agent gets, and Withheld what it would get in a trusted project.
	Unused   []string `json:"unused,omitempty"`
	Withheld []string `json:"withheld,omitempty"`
	// Lost is what the agent should have had, with the remedy.
	Lost []string `json:"lost,omitempty"`
}

// A login is how a CLI reaches its model. It is read for each turn and never
// stored, so that a key which was replaced works when the task is retried.
type login struct {
	env      map[string]string
	settings object
	helpers  map[string]helper // by their setting
}

// ofLogin tells which variables of the settings are part of the login.
func (s *Setup) ofLogin(b Backend) func(name, value string) bool {
	own := b.Variables(slices.Concat(s.start.env(), s.Env()))
	return func(name, _ string) bool {
		return lists(own, name) || secretName.MatchString(name) || strings.HasSuffix(strings.ToUpper(name), "_PROXY")
	}
}

func readSetup(c configurable, b Backend, p Start) (_ *Setup, err error) {
	s := &Setup{Top: p.Dir, Trusted: p.Trusted, start: p}
	for _, dir := range upward(p.Dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			s.Top, s.Subdir = dir, strings.TrimPrefix(p.Dir[len(dir):], "/")
			break
		}
	}
	for _, l := range []*layer{&s.Project, &s.own} {
		*l = layer{Files: frozenFiles{}, Scripts: frozenFiles{}, Hooks: hooks{}, Settings: map[string]object{}}
	}
	if err = c.read(s); err == nil {
		s.login, err = c.login(s)
		s.own.Env = lo.OmitBy(s.login.env, s.ofLogin(b))
	}
	return s, err
}

// upward lists dir and the directories above it.
func upward(dir string) []string {
	if parent := filepath.Dir(dir); parent != dir {
		return append([]string{dir}, upward(parent)...)
	}
	return []string{dir}
}

// topOf returns the top of a checkout in which the project is dir.
func (s *Setup) topOf(dir string) string { return strings.TrimSuffix(dir, "/"+s.Subdir) }

// homeOr returns the path under which the user's files were frozen.
func (s *Setup) homeOr(c configurable, turn Turn) string { return cmp.Or(s.own.Home, c.home(turn.Env)) }

// Env returns the variables that the setup gives the agent.
func (s *Setup) Env() []string { return entries(s.login.env) }

// Untold returns those of the documents that the CLI does not load itself.
func (s *Setup) Untold(docs []roles.Document) []roles.Document {
	return lo.Filter(docs, func(doc roles.Document, _ int) bool { return s.told(doc) == "" })
}

// told returns the file in which the agent is given a document, if any. It goes by
// the text, since CLAUDE.md is often a link to AGENTS.md or a copy of it.
func (s *Setup) told(doc roles.Document) string {
	words := func(text []byte) []string { // The imports of a link have been rewritten.
		return strings.Fields(string(mapImports(text, "", "", filepath.Base)))
	}
	path, _ := lo.Find(s.Project.Told, func(path string) bool {
		return slices.Equal(words(s.Project.Files[path].text()), words([]byte(doc.Text)))
	})
	return path
}

// Warnings says what a person would expect the agent to have, and it has not.
func (s *Setup) Warnings() []string {
	warnings := slices.Concat(s.Project.Lost, s.own.Lost)
	if len(s.Project.Withheld) > 0 {
		warnings = append(warnings, fmt.Sprintf("the project is not trusted, so agents run without %s; read that, and run `baton trust` to turn it on",
			strings.Join(lo.Uniq(s.Project.Withheld), ", ")))
	}
	return warnings
}

// Setups freezes setups, and keeps the user's own layers in a directory that no agent can read.
type Setups struct{ Dir string }

// Frozen holds the setups of a tree of tasks.
type Frozen map[string]*Setup

// setupKey is the same on every machine. A role may point its CLI at another account.
func setupKey(c configurable, kind string, p Start) string {
	return kind + ":" + c.home(append([]string{"HOME=~"}, entries(p.RoleEnv)...))
}

// Freeze adds to frozen what the backend's CLI would load in a place now.
func (k Setups) Freeze(frozen Frozen, b Backend, p Start) error {
	c, kind := configurableOf(b)
	if c == nil || frozen[setupKey(c, kind, p)] != nil {
		return nil
	}
	s, err := readSetup(c, b, p)
	if err != nil {
		return err
	}
	own := marshal(s.own)
	s.OwnRef = fmt.Sprintf("%x", sha256.Sum256(own))
	if path := filepath.Join(k.Dir, s.OwnRef); !touch(path) {
		k.prune()
		if err := cmp.Or(os.MkdirAll(k.Dir, 0o700), renameio.WriteFile(path, own, 0o600, renameio.WithTempDir(k.Dir))); err != nil {
			return fmt.Errorf("keep a copy of your settings for %s: %w", kind, err)
		}
	}
	frozen[setupKey(c, kind, p)] = s
	return nil
}

// keepOwn is how long a copy of the user's files outlasts its last use.
const keepOwn = 30 * 24 * time.Hour

func touch(path string) bool { return os.Chtimes(path, time.Time{}, time.Now()) == nil }

func (k Setups) prune() {
	entries, _ := os.ReadDir(k.Dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepOwn {
			_ = os.Remove(filepath.Join(k.Dir, entry.Name())) // If it stays, the next change tries again.
		}
	}
}

// Open returns the setup for a turn. What was not frozen, or was on another machine, is read now.
func (k Setups) Open(frozen Frozen, b Backend, p Start) (s Setup, err error) {
	c, kind := configurableOf(b)
	if c == nil {
		return s, nil
	}
	kept := frozen[setupKey(c, kind, p)]
	if kept != nil {
		s = *kept
	}
	path := filepath.Join(k.Dir, filepath.Base(s.OwnRef))
	if own, err := os.ReadFile(path); err != nil || !touch(path) || json.Unmarshal(own, &s.own) != nil {
		now, err := readSetup(c, b, p)
		if err != nil {
			return s, err
		}
		if kept == nil {
			s = *now
		} else {
			s.own, s.Rules = now.own, slices.Concat(s.Rules, now.Rules)
		}
	}
	s.start = p
	s.login, err = c.login(&s)
	s.login.env = lo.Assign(s.own.Env, lo.PickBy(s.login.env, s.ofLogin(b)))
	return s, err
}

// A SetupReport is what becomes of a person's setup under Baton.
type SetupReport struct {
	// Login says what the CLI logs in with or, unless LoggedIn, how to give it a login.
	Login    string
	LoggedIn bool
	Unused   []string
	Warnings []string
}

// Examine reads a setup without starting its CLI. It returns nil for a backend that has none.
func Examine(b Backend, p Start, passEnv []string) (*SetupReport, error) {
	c, _ := configurableOf(b)
	if c == nil {
		return nil, nil
	}
	s, err := readSetup(c, b, p)
	if err != nil {
		return nil, err
	}
	survey := &SetupReport{Unused: lo.Uniq(slices.Concat(s.own.Unused, s.Project.Unused)), Warnings: s.Warnings()}
	survey.Login, survey.LoggedIn = c.account(s, Environment(p.Environ, b, passEnv, s.login.env))
	return survey, nil
}
