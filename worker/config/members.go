package config

import (
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/baton/baton/api"
)

// The members travel in the board's history, which these keep small.
const (
	maxMembers   = 200
	maxNameBytes = 64
)

// Member is an entry of the members setting.
type Member struct {
	Name, Role string
	External   bool
	// Place is the file and line of the entry.
	Place string
}

var memberKeys = key{keys: []key{
	{name: "name", parse: shortName},
	{name: "role", parse: shortName},
	{name: "external", parse: boolean},
}}

func (s *source) members(at, list *yaml.Node) (any, error) {
	const example = "{name: dev-a, role: dev}"
	if list.Kind != yaml.SequenceNode {
		return nil, s.errorf(at, "members %v", mustBe("a list in a settings file, such as ["+example+"]", list))
	}
	if len(list.Content) > maxMembers {
		return nil, api.Errorf(api.CodeTooLarge, "%s: members has %d entries; keep at most %d", s.place(at), len(list.Content), maxMembers)
	}
	members, lines := []Member{}, map[string]int{}
	for _, item := range list.Content {
		values, err := s.mapping(memberKeys, "members", follow(item))
		if err != nil {
			return nil, err
		}
		m := Member{Place: s.place(item)}
		m.Name, _ = values["name"].(string)
		m.Role, _ = values["role"].(string)
		m.External, _ = values["external"].(bool)
		folded := strings.ToLower(m.Name)
		switch {
		case m.Name == "" || m.Role == "":
			return nil, s.errorf(item, "a member needs a name and a role, as in %s", example)
		case lines[folded] != 0:
			return nil, s.errorf(item, "the member on line %d is also called %s, and names compare without case; rename one", lines[folded], m.Name)
		}
		members, lines[folded] = append(members, m), item.Line
	}
	return members, nil
}

func shortName(n *yaml.Node) (any, error) {
	name := strings.TrimSpace(n.Value)
	if name == "" || len(name) > maxNameBytes || strings.ContainsFunc(name, unicode.IsControl) {
		return nil, mustBe("one line of at most "+strconv.Itoa(maxNameBytes)+" bytes", n)
	}
	return name, nil
}

func boolean(n *yaml.Node) (any, error) {
	var set bool
	if n.Decode(&set) != nil {
		return nil, mustBe("true or false", n)
	}
	return set, nil
}
