package roles

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// maxFrontmatterLines bounds the work of repairing a frontmatter.
const maxFrontmatterLines = 5000

// keyLine matches "key: value" at the start of a line.
var keyLine = regexp.MustCompile(`^["']?(\pL[\pL\d_ -]{0,40}?)["']?[ \t]*:(.*)$`)

// markdown parses a Markdown role into its keys and its body. The keys are nil
// after an error.
func (d *decoder) markdown(text string) (*node, string) {
	lines := strings.Split(text, "\n")
	open := slices.IndexFunc(lines, func(l string) bool { return !blank(l) })
	if !rule(strings.TrimSpace(lines[open])) {
		if at, key := strayLimit(lines, nil); key != "" {
			d.fail(position{line: at + 1}, key, "is outside a frontmatter, where it would limit nothing; make --- the first line of the file")
		}
		return &node{kind: kindMap}, text
	}
	length := slices.IndexFunc(lines[open+1:], rule)
	switch {
	case length < 0:
		d.add(badFile(position{line: open + 1}, "the frontmatter never ends; put a line of --- after its last key"))
		return nil, ""
	case length > maxFrontmatterLines:
		d.add(tooLarge(position{line: open + 1}, "the frontmatter has more than %d lines; move the long text to the body", maxFrontmatterLines))
		return nil, ""
	}
	end := open + 1 + length
	front, body := lines[:end:end], lines[end+1:]
	front[open] = "" // blanked, not cut, so that line numbers stay the file's
	root := d.frontmatter(dedent(front))
	if root != nil {
		if at, key := strayLimit(body, root.fields); key != "" {
			d.warn(position{line: end + 2 + at}, key, "is in the body, where it limits nothing; to apply it, move it above the --- on line %d", end+1)
		}
	}
	return root, strings.Join(body, "\n")
}

// frontmatter parses lines as YAML, but forgives what Claude Code's users are
// used to: free text as the description, and other text left unquoted.
func (d *decoder) frontmatter(lines []string) *node {
	description := d.cutDescription(lines)
	root, p := parseYAML(strings.Join(lines, "\n") + "\n")
	if p != nil && p.code != api.CodeTooLarge || p == nil && root.kind == kindText {
		repair(lines)
		root, p = parseYAML(strings.Join(lines, "\n") + "\n")
	}
	if p != nil {
		d.add(p)
		return nil
	}
	if root.kind == kindNull {
		root.kind = kindMap
	}
	root.fields = append(description, root.fields...)
	return root
}

// repair rewrites the entries that are not YAML, where only one thing can have
// been meant. It never drops the value of a key that Baton reads.
func repair(lines []string) {
	for i, line := range lines {
		key, value := splitKey(line)
		if key == "" {
			continue
		}
		entry := lines[i:nextKey(lines, i)]
		if n, p := parseYAML(strings.Join(entry, "\n") + "\n"); p == nil && n.kind == kindMap {
			continue
		}
		switch k, _ := roleKeys.find(key); {
		case k.set == nil:
			if !slices.ContainsFunc(entry[1:], func(l string) bool { return limitOn(l) != "" }) {
				clear(entry)
				entry[0] = key + ": ignored"
			}
		case !lo.EveryBy(entry[1:], blankOrComment), aliasLike.MatchString(value):
			// Left for the parser to report.
		case parses(value):
			entry[0] = key + ": " + value // it lacked the space after the colon
		case !strings.ContainsAny(value[:1], `[{"'`):
			entry[0] = key + ": " + strconv.Quote(value)
		}
	}
}

var aliasLike = regexp.MustCompile(`^\*[\w-]+$`)

// parses reports whether value is YAML when it follows a key.
func parses(value string) bool {
	_, p := parseYAML("key: " + value + "\n")
	return p == nil
}

// strayLimit finds a limit that is not among fields, in what looks like the
// end of a frontmatter: a run of keys above a ---, outside any code fence.
func strayLimit(lines []string, fields []field) (at int, key string) {
	fenced, set := false, lo.Keyify(lo.Map(fields, func(f field, _ int) string { return foldKey(f.key) }))
	for i, line := range lines {
		k, _ := splitKey(line)
		switch {
		case strings.HasPrefix(line, "```"):
			fenced, key = !fenced, ""
		case fenced:
		case rule(line) && key != "":
			return at, key
		case k != "" && limitOn(line) != "":
			if !lo.HasKey(set, foldKey(k)) {
				at, key = i, k
			}
		case k == "" && !continues(line):
			key = ""
		}
	}
	return 0, ""
}

// splitKey returns the key that line starts with, if any, and the rest. Only a
// known key may contain a space or lack the one after its colon.
func splitKey(line string) (key, value string) {
	m := keyLine.FindStringSubmatch(line)
	if m == nil {
		return "", ""
	}
	key, value = m[1], m[2]
	if _, known := roleKeys.find(key); !known && (strings.Contains(key, " ") || !blank(value) && !indented(value)) {
		return "", ""
	}
	return key, strings.TrimSpace(value)
}

// limitOn returns the key on line, at any indentation, if an agent could do
// more without it.
func limitOn(line string) string {
	key, _ := splitKey(strings.TrimSpace(line))
	if k, _ := roleKeys.find(key); k.limit {
		return key
	}
	return ""
}

// nextKey returns the first line after i that starts with a key, or len(lines).
func nextKey(lines []string, i int) int {
	for i++; i < len(lines); i++ {
		if key, _ := splitKey(lines[i]); key != "" {
			break
		}
	}
	return i
}

// dedent removes the indentation of the first key from every line.
func dedent(lines []string) []string {
	first, _ := lo.Find(lines, func(l string) bool { return !blankOrComment(l) })
	indent := first[:len(first)-len(strings.TrimLeft(first, " \t"))]
	return lo.Map(lines, func(l string, _ int) string { return strings.TrimPrefix(l, indent) })
}

func blank(line string) bool { return strings.TrimSpace(line) == "" }

func blankOrComment(line string) bool {
	return blank(line) || strings.HasPrefix(strings.TrimSpace(line), "#")
}

func indented(line string) bool { return strings.HasPrefix(line, " ") || strings.HasPrefix(line, "\t") }

// continues reports whether YAML allows line inside the value of a key above.
func continues(line string) bool {
	return blank(line) || indented(line) || strings.ContainsAny(line[:1], "#-]}")
}

// rule reports whether line is a frontmatter's delimiter.
func rule(line string) bool {
	return strings.HasPrefix(line, "---") && strings.TrimRight(line, "- \t") == ""
}
