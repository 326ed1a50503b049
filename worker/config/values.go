package config

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"go.yaml.in/yaml/v3"

	"github.com/baton/baton/api"
)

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

// maxListed bounds a list, each of whose entries may cost every task a file or a process.
const maxListed = 256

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
		if len(nodes) > maxListed {
			return nil, fmt.Errorf("must be a list of at most %d, not %d", maxListed, len(nodes))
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

// storePlace accepts a directory or a URL. It does not repeat a URL, which may hold a password.
func storePlace(n *yaml.Node) (any, error) {
	if text(n) == "" {
		return nil, mustBe("a directory or a URL", n)
	}
	if strings.Contains(text(n), "://") {
		switch u, err := url.Parse(text(n)); {
		case err == nil && (u.User != nil || loginInQuery(u)):
			return nil, errors.New("must not hold a login; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or use an AWS profile")
		case err == nil && u.Scheme == "s3" && u.Host != "",
			err == nil && u.Scheme == "file" && u.Host == "" && u.Path != "" && u.RawQuery == "":
			return u.String(), nil
		}
		return nil, errors.New("must be a directory, or a URL such as s3://bucket or file:///mnt/baton")
	}
	dir, err := expandTilde(text(n))
	if err != nil {
		return nil, fmt.Errorf("must be a full path, because %w", err)
	}
	return dir, nil
}

var loginParameter = regexp.MustCompile(`(?i)access_?key|secret|token|password`)

func loginInQuery(u *url.URL) bool {
	return strings.Contains(u.Query().Get("endpoint"), "@") || lo.SomeBy(lo.Keys(u.Query()), loginParameter.MatchString)
}

// gitAddress accepts what git can clone from wherever the worker was started. Errors and
// warnings of tasks quote it, so it may hold no secret.
func gitAddress(n *yaml.Node) (any, error) {
	address, err := expandTilde(text(n))
	if strings.Contains(address, "://") {
		const remedy = "; give the worker an SSH key or a git credential helper"
		u, err := url.Parse(address)
		if err != nil { // as for a password with a slash in it
			return nil, errors.New("must be a valid URL, and must not hold a login" + remedy)
		}
		if _, secret := u.User.Password(); secret || u.User != nil && strings.HasPrefix(u.Scheme, "http") || loginInQuery(u) {
			return nil, errors.New("must not hold a login" + remedy)
		}
	}
	if err != nil || strings.HasPrefix(address, "-") || !filepath.IsAbs(address) && !strings.Contains(address, ":") {
		return nil, mustBe("a git address or a full path, such as git@host:acme/widgets.git", n)
	}
	return address, nil
}

// fullPath accepts a path that means the same wherever the worker was started.
func fullPath(n *yaml.Node) (any, error) {
	path, err := expandTilde(text(n))
	if err != nil || !filepath.IsAbs(path) {
		return nil, mustBe("a full path, which may start with ~/", n)
	}
	return filepath.Clean(path), nil
}

func fullPaths(n *yaml.Node) (any, error) {
	written, err := list("full paths, such as [~/.cache/go-build]", func(path string) bool {
		_, err := fullPath(textNode(path))
		return err == nil
	})(n)
	if err != nil {
		return nil, err
	}
	return lo.Map(written.([]string), func(path string, _ int) string { return lo.Must(fullPath(textNode(path))).(string) }), nil
}

// notAChoice is the error of a setting that takes one of a few words.
type notAChoice struct {
	error
	words []string
}

func oneOf(words ...string) func(*yaml.Node) (any, error) {
	return func(n *yaml.Node) (any, error) {
		if word := strings.ToLower(text(n)); slices.Contains(words, word) {
			return word, nil
		}
		last := len(words) - 1
		return nil, notAChoice{mustBe(strings.Join(words[:last], ", ")+" or "+words[last], n), words}
	}
}

// matching does not repeat a wrong value, which may be a secret in the wrong place.
func matching(what string, pattern *regexp.Regexp) func(*yaml.Node) (any, error) {
	return func(n *yaml.Node) (any, error) {
		if !pattern.MatchString(text(n)) {
			return nil, errors.New("must be " + what)
		}
		return text(n), nil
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
