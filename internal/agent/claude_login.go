package agent

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/renewal"
)

const claudeCredentials = ".credentials.json"

// savedLogin is the file that has the login, except on macOS.
func (c claude) savedLogin(env []string) renewal.Login {
	dir := cmp.Or(process.Getenv(env, "CLAUDE_SECURESTORAGE_CONFIG_DIR"), c.home(env))
	return renewal.Login{Path: filepath.Join(dir, claudeCredentials)}
}

// claudeOwnVariables are those that no settings file sets for an agent. They would move
// its files, add plugins, or change what Baton relies on to keep a role's limits.
var claudeOwnVariables = []string{
	"HOME", "BATON_*", "CLAUDE_CONFIG_DIR", "CLAUDE_SECURESTORAGE_CONFIG_DIR", "CLAUDE_CODE_PLUGIN_*", "CLAUDE_CODE_MANAGED_SETTINGS_PATH",
	"CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
	"CLAUDE_CODE_COORDINATOR_*", "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", "CLAUDE_CODE_SKIP_PROMPT_HISTORY",
}

func (c claude) login(s *Setup) (login, error) {
	l := login{env: map[string]string{}, settings: object{}, helpers: map[string]helper{}}
	sources, err := c.sources(s)
	for _, source := range sources {
		if trusted := s.Trusted && s.start.Trusted; !source.users && !trusted {
			continue
		}
		settings := source.settings.take(claudeLogin...)
		for name, raw := range field[object](settings.take("env"), "env") {
			value := string(raw) // a number, or true
			_ = json.Unmarshal(raw, &value)
			if !lists(claudeOwnVariables, name) && !strings.ContainsAny(name, "=\x00") {
				l.env[name] = value
			}
		}
		for _, key := range claudeHelpers {
			if command := field[string](settings.take(key), key); command != "" {
				// In a project that is not trusted, even the user's `python3 -m x` could run its files.
				l.helpers[key] = helper{command, lo.Ternary(source.users, homeOf(s.start.env()), s.start.Dir)}
			}
		}
		maps.Copy(l.settings, settings)
	}
	// The CLI itself is found on the worker's PATH.
	if path, ok := l.env["PATH"]; ok && !lo.HasKey(s.start.RoleEnv, "PATH") {
		l.settings["env"] = marshal(map[string]string{"PATH": path})
	}
	delete(l.env, "PATH")
	return l, err
}

func (c claude) account(s *Setup, env []string) (what string, ok bool) {
	if url := process.Getenv(env, "ANTHROPIC_BASE_URL"); url != "" {
		defer func() { what += lo.Ternary(ok, ", through the gateway of ANTHROPIC_BASE_URL", "") }()
	}
	for _, cloud := range clouds {
		if name, on := lo.Find(cloud.switches, func(name string) bool { return usesCloud(env, name) }); on {
			return "the cloud that CLAUDE_CODE_USE_" + name + " chooses", true
		}
	}
	for _, name := range []string{"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID"} {
		if process.Getenv(env, name) != "" {
			return name + lo.Ternary(lo.HasKey(s.login.env, name), " from its settings", ""), true
		}
	}
	account := readClaudeAccount(env)
	switch {
	case lo.HasKey(s.login.helpers, "apiKeyHelper"):
		return "apiKeyHelper", true
	// On macOS the login is in the keychain.
	case lo.HasKey(account, "primaryApiKey"), runtime.GOOS == "darwin" && lo.HasKey(account, "oauthAccount"),
		existing(c.savedLogin(env).Path) != nil:
		return "its saved login", true
	}
	return "run `claude auth login`, or set ANTHROPIC_API_KEY", false
}
