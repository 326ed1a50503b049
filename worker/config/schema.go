package config

import (
	"math"
	"path/filepath"
	"regexp"

	"github.com/samber/lo"
	"go.yaml.in/yaml/v3"

	"github.com/baton/baton/api"
)

// A key describes one setting. It is a section with fixed keys, a table whose
// keys the user chooses, or a single value.
type key struct {
	name  string
	keys  []key                         // of a section
	entry *key                          // of a table
	parse func(*yaml.Node) (any, error) // of a single value

	machine  bool // a project may not set it
	required bool // its section is incomplete without it
	members  bool // it is a list of [Member]
}

const (
	// unbounded is small enough that a count of seconds fits a time.Duration.
	unbounded = math.MaxInt32
	// maxPrice keeps the cost of any conversation far from overflow.
	maxPrice = 1e6
)

// schema is every setting. The names are the mapstructure tags of [Settings].
var schema = key{keys: []key{
	{name: "orchestration", keys: []key{
		{name: "max_depth", parse: integer(0, unbounded)},
		{name: "max_resumes", parse: integer(1, unbounded)},
		{name: "max_tasks", parse: integer(1, api.MaxChildren)},
		{name: "max_concurrent_subagents", parse: integer(1, api.MaxChildren)},
		{name: "default_max_duration_secs", parse: integer(1, unbounded)},
		{name: "leak_reminder_max", parse: integer(0, unbounded)},
		{name: "max_generations", parse: integer(0, unbounded)},
		{name: "max_hand_backs", parse: integer(0, unbounded)},
	}},
	{name: "tiers", entry: &key{parse: modelName}},
	{name: "instructions", parse: list("paths inside the project, such as [AGENTS.md]", filepath.IsLocal)},
	{name: "verify", parse: command},
	{name: "notify", parse: command},
	{name: "workspace", keys: []key{
		{name: "setup", parse: command},
		{name: "copy", parse: list("paths or patterns inside the project, such as [.env]", filepath.IsLocal)},
	}},
	{name: "repo", parse: matching("a repository on the forge, such as acme/widgets", repoName)},
	{name: "daily_budget", parse: dailyBudget},
	{name: "members", members: true},

	{name: "worker", machine: true, keys: []key{
		{name: "log_format", parse: oneOf("json", "text")},
		{name: "max_agents", parse: integer(1, unbounded)},
		{name: "listen", parse: matching("an address with a port, such as 127.0.0.1:9464", hostPort)},
	}},
	{name: "pass_env", machine: true, parse: list("names of variables, such as [GOFLAGS, NPM_TOKEN]", variableName.MatchString)},
	{name: "store", machine: true, parse: storePlace},
	{name: "prices", machine: true, entry: &key{keys: []key{
		{name: "input", required: true, parse: price},
		{name: "output", required: true, parse: price},
		{name: "cache_write", required: true, parse: price},
		{name: "cache_read", required: true, parse: price},
	}}},
	{name: "sandbox", machine: true, parse: oneOf("auto", "required", "off")},
	{name: "sandbox_writable", machine: true, parse: fullPaths},
	{name: "sandbox_hidden", machine: true, parse: fullPaths},
	{name: "projects", machine: true, entry: &key{parse: gitAddress}},
	{name: "backends", machine: true, entry: &key{keys: []key{
		{name: "kind", required: true, parse: oneOf("acp", "claude", "codex")},
		{name: "command", required: true, parse: command},
		{name: "variables", parse: list("names of variables, such as [GEMINI_*]", variablePattern.MatchString)},
		{name: "state", parse: fullPaths},
	}}},
	{name: "forge", machine: true, keys: []key{
		{name: "kind", parse: oneOf("github", "gitea", "forgejo")},
		{name: "url", parse: matching("an address with no password, such as https://git.example.com", webAddress)},
		{name: "token_env", parse: matching("the name of a variable, such as GITHUB_TOKEN", variableName)},
		{name: "token_file", parse: fullPath},
		{name: "app_id", parse: integer(1, unbounded)},
		{name: "private_key_file", parse: fullPath},
		{name: "default_organization", parse: matching("the name of an organization, such as acme-bots", ownerName)},
	}},
}}

var (
	variableName    = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	variablePattern = regexp.MustCompile(`^[A-Za-z_]\w*\*?$`)
	ownerName       = regexp.MustCompile(`^\w[\w.-]*$`)
	repoName        = regexp.MustCompile(`^\w[\w.-]*/[\w.-]+$`)
	hostPort        = regexp.MustCompile(`^[^/\s]*:\d{1,5}$`)
	webAddress      = regexp.MustCompile(`^https?://[^@\s?#]+$`)
)

// child returns the key of that name inside k.
func (k key) child(name string) (key, bool) {
	if k.entry != nil {
		return *k.entry, true
	}
	return lo.Find(k.keys, func(c key) bool { return c.name == name })
}

func (k key) nested() bool { return k.keys != nil || k.entry != nil }
