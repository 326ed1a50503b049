package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/samber/lo"

	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/roles"
)

const (
	codexDir      = ".codex"
	codexSettings = "config.toml"
	codexAuth     = "auth.json"
)

// Keys of config.toml.
var (
	codexLogin = []string{
		"model_provider", "model_providers", "openai_base_url", "chatgpt_base_url", "cli_auth_credentials_store",
		"forced_login_method", "forced_chatgpt_workspace_id", "otel", "shell_environment_policy",
	}
	// codexRoleKeys are for a role to say.
	codexRoleKeys = []string{"mcp_servers", "notify", "plugins", "marketplaces", "apps", "agents", "approval_policy", "sandbox_mode", "sandbox_workspace_write"}
	// codexManners are taken from any project, and codexDefaults from one that is trusted.
	codexManners  = []string{"developer_instructions", "project_doc_fallback_filenames", "project_doc_max_bytes"}
	codexDefaults = []string{"model", "model_reasoning_effort", "model_reasoning_summary", "model_verbosity"}
)

func (codex) home(env []string) string { return codexHome(env) }

func decodeTOML(data []byte, o *object) error {
	var values map[string]any
	err := toml.Unmarshal(data, &values)
	*o = lo.MapValues(values, func(value any, _ string) json.RawMessage { return marshal(value) })
	return err
}

func (o object) toml() (frozenFile, error) {
	var values map[string]any
	var file bytes.Buffer
	decoder := json.NewDecoder(bytes.NewReader(marshal(lo.Assign(o))))
	decoder.UseNumber()
	err := decoder.Decode(&values)
	err = cmp.Or(err, toml.NewEncoder(&file).SetMarshalJsonNumbers(true).Encode(values))
	return frozenFile{Data: file.Bytes()}, err
}

func unvetted(_ *collector, _ string, f frozenFile) []byte { return append([]byte{}, f.Data...) }

func (c codex) read(s *Setup) error {
	s.own.Home = filepath.Clean(c.home(s.start.env()))
	project, own := s.collectors(unvetted)
	chain := project.chain()
	var profiles object
	var profile string
	for _, dir := range lo.Uniq(append([]string{s.own.Home}, lo.Map(chain, func(dir string, _ int) string { return filepath.Join(dir, codexDir) })...)) {
		from := lo.Ternary(dir == s.own.Home, own, project)
		config, err := readSettings(filepath.Join(dir, codexSettings), decodeTOML)
		if err != nil {
			return err
		}
		// Every profile that a file chooses holds, so that a project cannot take the user's away.
		permissions := config.take("permissions", "default_permissions")
		profiles, profile = lo.Assign(profiles, field[object](permissions, "permissions")), cmp.Or(field[string](permissions, "default_permissions"), profile)
		s.Rules = append(s.Rules, codexDenials(profiles, profile)...)
		if err := from.codexFolder(dir, config); err != nil {
			return err
		}
	}
	s.freezeScripts(project, own, codexDir)

	own.first(s.own.Home, "AGENTS.override.md", "AGENTS.md")
	own.skills(filepath.Join(homeOf(s.start.env()), ".agents", "skills"))
	names := field[[]string](s.codexSettings(), "project_doc_fallback_filenames")
	for _, dir := range chain {
		if dir != homeOf(s.start.env()) {
			project.skills(filepath.Join(dir, ".agents", "skills"))
		}
		if !s.start.NoDocuments {
			project.first(dir, append([]string{"AGENTS.override.md", "AGENTS.md"}, names...)...)
		}
	}
	return nil
}

func (s *Setup) codexSettings() object {
	return lo.Assign(s.own.Settings[codexSettings], s.Project.Settings[codexSettings])
}

// first freezes the first of a directory's files that says anything, as instructions.
func (c *collector) first(dir string, names ...string) {
	for _, name := range names {
		if path := filepath.Join(dir, name); c.add(path) && len(bytes.TrimSpace(c.Files[c.name(path)].text())) > 0 {
			c.Told = append(c.Told, c.name(path))
			return
		}
	}
}

// codexFolder freezes the user's directory, or a project's .codex, which has this config.toml.
func (c *collector) codexFolder(dir string, config object) error {
	shown, hookFile := c.name(filepath.Join(dir, codexSettings)), filepath.Join(dir, "hooks.json")
	c.skills(filepath.Join(dir, "skills"))
	rules, _ := filepath.Glob(filepath.Join(globQuote.Replace(dir), "rules", "*.rules"))
	for _, path := range rules {
		if !c.add(path) && existing(path) != nil {
			return errBadSettings(path, errors.New("it is too large, is not a file, or links out of the project"))
		}
	}
	file, err := readSettings(hookFile, decodeJSON)
	if err != nil {
		return err
	}
	inConfig := field[object](config.take("hooks", "projects"), "hooks")
	states := field[map[string]struct{ Enabled *bool }](inConfig.take("state"), "state")
	if c.top == "" {
		c.s.hooksOff = lo.Keys(lo.PickBy(states, func(_ string, state struct{ Enabled *bool }) bool { return !lo.FromPtrOr(state.Enabled, true) }))
	}
	found := joinHooks(c.s.enabled(hookFile, field[hooks](file, "hooks")), c.s.enabled(filepath.Join(dir, codexSettings), field[hooks](object{"": marshal(inConfig)}, "")))

	var kept object
	if c.top == "" {
		config.take(codexLogin...)
		kept, config = config, config.take(codexRoleKeys...)
		c.add(codexPath(dir, field[string](kept, "model_instructions_file"), c.s.start.env()))
	} else {
		kept = config.take(codexManners...)
	}
	if defaults := config.take(codexDefaults...); c.trusted {
		maps.Copy(kept, defaults)
		c.Hooks = joinHooks(c.Hooks, found)
	} else {
		c.Withheld = slices.Concat(c.Withheld, defaults.named(shown), object{"hooks": marshal(found)}.named(c.name(dir)))
	}
	c.Settings[codexSettings] = lo.Assign(c.Settings[codexSettings], kept)
	c.Unused = append(c.Unused, config.named(shown)...)
	return nil
}

var wordStart = regexp.MustCompile(`\B[A-Z]`)

// enabled drops the hooks of a file that the user has switched off in Codex.
func (s *Setup) enabled(file string, all hooks) hooks {
	for event, groups := range all {
		for i, group := range groups {
			groups[i] = lo.Assign(group, object{"hooks": marshal(lo.Reject(field[[]object](group, "hooks"), func(_ object, j int) bool {
				return slices.Contains(s.hooksOff, fmt.Sprintf("%s:%s:%d:%d", file, strings.ToLower(wordStart.ReplaceAllString(event, "_$0")), i, j))
			}))})
		}
	}
	return all
}

// codexPath resolves a path in the config.toml of dir.
func codexPath(dir, path string, env []string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(homeOf(env), rest)
	}
	return lo.Ternary(filepath.IsAbs(path), path, filepath.Join(dir, path))
}

// codexDenials returns the paths that a profile of permissions, or one that it extends,
// keeps a command from reading. Those that are relative are in the project.
func codexDenials(profiles object, name string) (paths []string) {
	denies := func(access json.RawMessage) bool { return string(access) == `"deny"` || string(access) == `"none"` }
	for seen := map[string]bool{}; !seen[name]; name = field[string](field[object](profiles, name), "extends") {
		seen[name] = true
		entries := field[object](field[object](profiles, name), "filesystem")
		for path, access := range entries {
			inProject := path == ":workspace_roots" || path == ":project_roots"
			if path == "" || path[0] == ':' && !inProject {
				continue
			}
			if denies(access) && !inProject {
				paths = append(paths, path)
			}
			for below, access := range field[object](entries, path) {
				if denies(access) {
					paths = append(paths, lo.Ternary(inProject, "./"+below, path+"/"+below))
				}
			}
		}
	}
	return slices.Sorted(slices.Values(paths))
}

// codexAuthCommand is how a provider in config.toml gets its key from a program.
type codexAuthCommand struct {
	Command, Cwd string
	Args         []string
}

func (c codex) login(s *Setup) (login, error) {
	home := c.home(s.start.env())
	config, err := readSettings(filepath.Join(home, codexSettings), decodeTOML)
	l := login{settings: config.take(codexLogin...)}
	provider := field[object](field[object](l.settings, "model_providers"), field[string](l.settings, "model_provider"))
	if auth := field[codexAuthCommand](provider, "auth"); auth.Command != "" {
		l.helpers = map[string]helper{"auth": {roles.CommandLine(append([]string{auth.Command}, auth.Args...)), codexPath(home, auth.Cwd, s.start.env())}}
	}
	l.env = readDotenv(filepath.Join(home, ".env"))
	maps.DeleteFunc(l.env, func(name, _ string) bool {
		return lists([]string{"CODEX_*", "BATON_*", "HOME", "PATH"}, strings.ToUpper(name))
	})
	return l, err
}

// inKeyring reports whether the login may be in the system's keyring, where Codex
// files it under the path of its home.
func (c codex) inKeyring(s *Setup, env []string) bool {
	return slices.Contains([]string{"keyring", "auto"}, field[string](s.login.settings, "cli_auth_credentials_store")) &&
		existing(filepath.Join(c.home(env), codexAuth)) == nil
}

func (c codex) account(s *Setup, env []string) (what string, ok bool) {
	if name := field[string](s.login.settings, "model_provider"); name != "" && name != "openai" {
		key := field[string](field[object](field[object](s.login.settings, "model_providers"), name), "env_key")
		if key != "" && process.Getenv(env, key) == "" {
			return fmt.Sprintf("set %s, the key of its provider %s", key, name), false
		}
		return "its provider " + name, true
	}
	switch {
	case process.Getenv(env, "CODEX_API_KEY") != "":
		return "CODEX_API_KEY", true
	case existing(filepath.Join(c.home(env), codexAuth)) != nil:
		return "its saved login", true
	case process.Getenv(env, "OPENAI_API_KEY") != "":
		return "OPENAI_API_KEY", true
	case c.inKeyring(s, env):
		return "a login in the keyring cannot be seen from here, nor from the sandbox; set cli_auth_credentials_store = \"file\" and run `codex login`", false
	}
	return "run `codex login`, or set OPENAI_API_KEY", false
}
