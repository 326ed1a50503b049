package agent

import (
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
)

var (
	fileRule  = regexp.MustCompile(`^\s*(Read|Edit|Write|MultiEdit|NotebookEdit|Glob|Grep)\((.+)\)\s*$`)
	globQuote = strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)
)

// claudeRules returns a file's rules that deny, and those that ask, since nobody is there
// to answer. A path with one leading slash is made absolute: it is relative to root.
func claudeRules(lists object, root string) (rules []string, _ error) {
	for _, key := range []string{"deny", "ask"} {
		var list []string
		if err := json.Unmarshal(lists[key], &list); err != nil && lists[key] != nil {
			return nil, fmt.Errorf("permissions.%s is not a list of rules", key)
		}
		for _, rule := range list {
			if m := fileRule.FindStringSubmatch(rule); m != nil && m[2][0] == '/' && !strings.HasPrefix(m[2], "//") {
				rule = m[1] + "(/" + globQuote.Replace(root) + m[2] + ")"
			}
			rules = append(rules, rule)
		}
	}
	return rules, nil
}

// denials returns the setup's rules and the role's, each for every place that has
// the project's files: the workspace, the checkout, and the frozen copy.
func (s *Setup) denials(turn Turn, tools toolSet) (rules []string) {
	st := stageOf(turn)
	tops := lo.Uniq(lo.Compact([]string{s.topOf(turn.Dir), s.topOf(s.start.Dir), st.project()}))
	for _, rule := range slices.Concat(s.Rules, tools.deny) {
		m := fileRule.FindStringSubmatch(rule)
		switch {
		case rule == mcpPrefix+"*": // as it stands it would take Baton's tools too
			rules = append(rules, serverRules(turn.Role)...)
		case m != nil:
			rules = append(rules, rule)
			for _, pattern := range s.inCheckout(m[2]) {
				for _, top := range tops {
					rules = append(rules, m[1]+"(/"+globQuote.Replace(top)+"/"+pattern+")")
				}
			}
		case strings.HasPrefix(rule, "Bash(") && s.Top != "":
			rules = append(rules, rule)
			for _, top := range tops[:len(tops)-1] {
				rules = append(rules, lo.Without([]string{
					strings.ReplaceAll(rule, s.Top+"/", top+"/"),
					strings.Replace(rule, "Bash(./", "Bash("+filepath.Join(top, s.Subdir)+"/", 1),
				}, rule)...)
			}
		default:
			rules = append(rules, rule)
		}
	}
	return append(rules, "Edit(/"+globQuote.Replace(string(st))+"/**)")
}

// inCheckout returns what a rule's path matches below the top of the checkout.
func (s *Setup) inCheckout(pattern string) []string {
	switch {
	case s.Top == "" || pattern[0] == '!':
		return nil
	case strings.HasPrefix(pattern, "~/"):
		home, _ := filepath.EvalSymlinks(homeOf(s.start.env()))
		pattern = globQuote.Replace(home) + pattern[1:]
	case pattern[0] != '/':
		pattern = strings.TrimPrefix(pattern, "./")
		// As in .gitignore, a bare name matches at any depth.
		if !strings.Contains(strings.TrimSuffix(strings.TrimSuffix(pattern, "/**"), "/"), "/") {
			pattern = "**/" + pattern
		}
		pattern = globQuote.Replace(filepath.Join(s.Top, s.Subdir)) + "/" + pattern
	}
	return below(segments(pattern), segments(s.Top))
}

func segments(p string) []string {
	return slices.CompactFunc(lo.Compact(strings.Split(path.Clean("/"+p), "/")), func(a, b string) bool { return a == "**" && b == a })
}

// below returns what is left of a pattern, in each way that it can match the names of a directory.
func below(pattern, dir []string) (rest []string) {
	at := []int{0}
	for _, name := range dir {
		var next []int
		for _, i := range at {
			if i == len(pattern) || pattern[i] == "**" { // A directory that is denied takes all that is in it.
				next = append(next, i)
				i++
			}
			if i < len(pattern) {
				if ok, _ := path.Match(pattern[i], name); ok {
					next = append(next, i+1)
				}
			}
		}
		at = lo.Uniq(next)
	}
	return lo.Map(at, func(i, _ int) string { return lo.CoalesceOrEmpty(strings.Join(pattern[i:], "/"), "**") })
}
