package config

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/decode"
)

// The members travel in the board's history, which these keep small.
const (
	maxMembers   = 200
	maxNameBytes = 64
)

const memberExample = "{name: dev-a, role: dev}"

// Member is an entry of the members setting.
type Member struct {
	Name, Role string
	External   bool
	// Place is the file and line of the entry.
	Place string
}

var memberKeys = decode.Keys{
	{Name: "name", Type: decode.Like(decode.Word, shortName), Need: "write a member as " + memberExample},
	{Name: "role", Type: decode.Like(decode.Word, shortName), Need: "write a member as " + memberExample},
	{Name: "external", Type: decode.Like(decode.Flag, yesOrNo)},
}

func members(v decode.Value) []Member {
	if v.Is(decode.KindList, "a list in a settings file, such as ["+memberExample+"]") && len(v.Items) > maxMembers {
		v.FailAs(api.CodeTooLarge, "has %d entries; keep at most %d", len(v.Items), maxMembers)
		return nil
	}
	members, lines := []Member{}, map[string]int{}
	for _, item := range v.Elements() {
		m := Member{Place: fmt.Sprintf("%s:%d", v.D.File, item.Line)}
		memberKeys.Decode(item, &m, decode.UnknownFails)
		folded := strings.ToLower(m.Name)
		if lines[folded] != 0 && folded != "" {
			item.Fail("the member on line %d is also called %s, and names compare without case; rename one", lines[folded], m.Name)
		}
		members, lines[folded] = append(members, m), item.Line
	}
	return members
}

func shortName(v decode.Value) string {
	name := strings.TrimSpace(v.Text)
	if v.Kind == decode.KindList || v.Kind == decode.KindMap || len(name) > maxNameBytes || strings.ContainsFunc(name, unicode.IsControl) {
		name = ""
	}
	v.Want(name != "", fmt.Sprintf("one line of at most %d bytes", maxNameBytes))
	return name
}

// yesOrNo also takes YAML 1.1's words for true and false.
func yesOrNo(v decode.Value) bool {
	word := strings.ToLower(v.Text)
	yes := slices.Contains([]string{"true", "yes", "y", "on"}, word)
	v.Want(yes || slices.Contains([]string{"false", "no", "n", "off"}, word), "true or false")
	return yes
}
