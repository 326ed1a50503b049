package config

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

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
	inert    bool // it is part of the format, but nothing acts on it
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
	{name: "notify", parse: command},
	{name: "workspace", inert: true},
	{name: "daily_budget", parse: dailyBudget},
	{name: "members", members: true},

	{name: "worker", machine: true, keys: []key{
		{name: "max_agents", parse: integer(1, unbounded)},
	}},
	{name: "pass_env", machine: true, parse: list("names of variables, such as [GOFLAGS, NPM_TOKEN]", variableName.MatchString)},
	{name: "store", machine: true, parse: directory},
	{name: "prices", machine: true, entry: &key{keys: []key{
		{name: "input", required: true, parse: price},
		{name: "output", required: true, parse: price},
		{name: "cache_write", required: true, parse: price},
		{name: "cache_read", required: true, parse: price},
	}}},
	{name: "sandbox", machine: true, inert: true, parse: sandboxMode},
	{name: "sandbox_writable", machine: true, inert: true},
	{name: "projects", machine: true, inert: true},
	{name: "backends", machine: true, inert: true},
}}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// child returns the key of that name inside k.
func (k key) child(name string) (key, bool) {
	if k.entry != nil {
		return *k.entry, true
	}
	return lo.Find(k.keys, func(c key) bool { return c.name == name })
}

func (k key) nested() bool { return k.keys != nil || k.entry != nil }

// The parsers' errors complete a sentence that starts with the key's name.

func integer(least, most int) func(*yaml.Node) (any, error) {
	return func(n *yaml.Node) (any, error) {
		i, err := strconv.Atoi(strings.TrimSpace(n.Value))
		switch {
		case err == nil && least <= i && i <= most:
			return i, nil
		case most == unbounded && i <= most:
			return nil, mustBe(fmt.Sprintf("a whole number, %d or more", least), n)
		default:
			return nil, mustBe(fmt.Sprintf("a whole number from %d to %d", least, most), n)
		}
	}
}

func price(n *yaml.Node) (any, error) {
	usd, err := strconv.ParseFloat(n.Value, 64)
	if err != nil || math.IsNaN(usd) || usd < 0 || usd > maxPrice {
		return nil, mustBe(fmt.Sprintf("USD per million tokens, a number from 0 to %.0f such as 3.75", maxPrice), n)
	}
	return usd, nil
}

func dailyBudget(n *yaml.Node) (any, error) {
	usd, err := strconv.ParseFloat(strings.TrimSpace(n.Value), 64)
	if err != nil || math.IsNaN(usd) || usd < 0 || usd > api.MaxUSD {
		return nil, mustBe(fmt.Sprintf("USD, a number from 0 to %.0f such as 25.50", api.MaxUSD), n)
	}
	return usd, nil
}

func modelName(n *yaml.Node) (any, error) {
	if text(n) == "" {
		return nil, mustBe("a model's name, such as sonnet", n)
	}
	return text(n), nil
}

// list accepts a YAML list, or text with commas, which is all that a variable
// can hold.
func list(of string, valid func(string) bool) func(*yaml.Node) (any, error) {
	return func(n *yaml.Node) (any, error) {
		nodes := []*yaml.Node{n}
		if n.Kind == yaml.SequenceNode {
			nodes = n.Content
		} else if text(n) != "" {
			nodes = lo.Map(strings.Split(n.Value, ","), func(s string, _ int) *yaml.Node { return textNode(s) })
		}
		items := []string{}
		for _, item := range nodes {
			item = follow(item)
			if !valid(text(item)) {
				return nil, mustBe("a list of "+of, item)
			}
			items = append(items, text(item))
		}
		return lo.Uniq(items), nil
	}
}

// command accepts a line for the shell, or an argv. An empty list is no command,
// with which a project turns off the home's.
func command(n *yaml.Node) (any, error) {
	const want = "a line for the shell, or a list of a program and its arguments"
	if n.Kind != yaml.SequenceNode {
		if text(n) == "" || strings.ContainsRune(n.Value, 0) {
			return nil, mustBe(want, n)
		}
		return []string{"sh", "-c", n.Value}, nil
	}
	argv := []string{}
	for i, item := range n.Content {
		item = follow(item)
		if item.Kind != yaml.ScalarNode || isNull(item) || strings.ContainsRune(item.Value, 0) || i == 0 && strings.TrimSpace(item.Value) == "" {
			return nil, mustBe(want+", each of them text", item)
		}
		argv = append(argv, item.Value)
	}
	return argv, nil
}

func directory(n *yaml.Node) (any, error) {
	if text(n) == "" {
		return nil, mustBe("a directory", n)
	}
	if scheme, _, ok := strings.Cut(text(n), "://"); ok {
		// The rest of a URL may hold a password, so it is not repeated.
		return nil, fmt.Errorf("is a URL (%s://), but this version stores blobs only in a directory; give a path", scheme)
	}
	dir, err := expandTilde(text(n))
	if err != nil {
		return nil, fmt.Errorf("must be a full path, because %w", err)
	}
	return dir, nil
}

func sandboxMode(n *yaml.Node) (any, error) {
	switch mode := strings.ToLower(text(n)); mode {
	case "auto", "off":
		return mode, nil
	case "required":
		return nil, errors.New("is set to required, but this version has no sandbox; set it to off to run agents without one")
	default:
		return nil, mustBe("auto, required or off", n)
	}
}

// text returns a string's value, and nothing for any other kind of node.
func text(n *yaml.Node) string {
	if n.ShortTag() != "!!str" {
		return ""
	}
	return strings.TrimSpace(n.Value)
}

func textNode(s string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s} }

// follow returns what an alias stands for, and any other node as it is.
func follow(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func mustBe(what string, got *yaml.Node) error {
	switch {
	case got.Kind == yaml.MappingNode:
		return fmt.Errorf("must be %s, not a mapping", what)
	case got.Kind == yaml.SequenceNode:
		return fmt.Errorf("must be %s, not a list", what)
	case strings.ContainsRune(got.Value, '\u00a0'): // pasted from a web page, and invisible
		return fmt.Errorf("must be %s, not %.80q; replace its no-break space with a plain one", what, got.Value)
	default:
		return fmt.Errorf("must be %s, not %.80q", what, got.Value)
	}
}
