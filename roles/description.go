package roles

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/internal/decode"
)

var (
	// exampleStart matches the start of a passage in which no line is a key.
	exampleStart = regexp.MustCompile("(?i)<example>|<commentary>|\n```")
	exampleEnds  = map[string]*regexp.Regexp{
		"<example>": regexp.MustCompile("(?i)</example>"), "<commentary>": regexp.MustCompile("(?i)</commentary>"), "\n```": regexp.MustCompile("\n```"),
	}
	// speaker matches the labels that the examples in a description use.
	speaker = regexp.MustCompile(`^((?i:user|human|assistant)|Context|Examples?|Commentary|Note)$`)
	// comment needs two spaces before it, so that "fixes bug # 12" stays whole.
	comment = regexp.MustCompile(`\s{2,}# .*$`)
	// blockHeader matches the | or > above text that was then not indented.
	blockHeader = regexp.MustCompile(`^[|>][-+]?$`)
)

// cutDescription takes the description out of a frontmatter, leaving blank
// lines. People write it as free text, which YAML rejects or, worse, reads as
// a comment, a list or further keys. It returns nothing where the description
// is absent or is properly quoted.
func (f *file) cutDescription(lines []string) []decode.Field {
	start := slices.IndexFunc(lines, func(l string) bool {
		key, _ := splitKey(l)
		return decode.Fold(key) == "description"
	})
	if start < 0 {
		return nil
	}
	key, first := splitKey(lines[start])
	if _, ok := quoted(lines[start:nextKey(lines, start)]); ok {
		return nil
	}
	rows := f.descriptionRows(lines, start)
	own := lo.Map(rows, func(i, _ int) string { return lines[i] })
	// Quoted text that runs on at the margin lacks only its indentation.
	text, ok := quoted(strings.Split(strings.Join(own, "\n  "), "\n"))
	if !ok {
		text = freeText(first, own[1:])
	}
	for _, i := range rows {
		lines[i] = ""
	}
	at := decode.Position{Line: start + 1, Col: 1}
	return []decode.Field{{Position: at, Key: key, Value: &decode.Node{Position: at, Kind: decode.KindText, Text: text}}}
}

// quoted reads an entry whose value is text in YAML's quotes or block style.
func quoted(entry []string) (string, bool) {
	_, first := splitKey(entry[0])
	value := strings.TrimSpace(first + "\n" + strings.Join(entry[1:], "\n"))
	if value == "" || !strings.ContainsAny(value[:1], `"'|>`) {
		return "", false
	}
	n, p := decode.YAML(strings.Join(entry, "\n") + "\n")
	if p != nil || len(n.Fields) != 1 || n.Fields[0].Value.Kind != decode.KindText {
		return "", false
	}
	text := n.Fields[0].Value.Text
	return text, text != ""
}

// freeText joins the lines of a description. Lines that are all indented are
// one wrapped paragraph, as in YAML.
func freeText(first string, rest []string) string {
	first = blockHeader.ReplaceAllString(comment.ReplaceAllString(first, ""), "")
	text := strings.TrimSpace(first + "\n" + strings.Join(rest, "\n"))
	if lo.EveryBy(rest, func(l string) bool { return blank(l) || indented(l) }) {
		lines := lo.Map(strings.Split(text, "\n"), func(l string, _ int) string { return strings.TrimSpace(l) })
		text = strings.Join(lo.Compact(lines), " ")
	}
	return text
}

// row is what one line of a frontmatter looks like.
type row struct {
	key     string // folded; empty if the line does not start with one
	known   bool
	example bool // inside an example
	prose   bool // it can only be text that ran past the margin
}

// examples returns the spans of text's examples. One pattern for them would search to the
// end of the text from every start that has no end.
func examples(text string) (spans [][2]int) {
	ends, offset := maps.Clone(exampleEnds), 0
	for _, at := range exampleStart.FindAllStringIndex(text, -1) {
		start := strings.ToLower(text[at[0]:at[1]])
		if at[0] < offset || ends[start] == nil {
			continue
		}
		if end := ends[start].FindStringIndex(text[at[1]:]); end == nil {
			delete(ends, start)
		} else {
			offset = at[1] + end[1]
			spans = append(spans, [2]int{at[1], offset})
		}
	}
	return spans
}

func classify(lines []string, start int) []row {
	rows := make([]row, len(lines))
	text := strings.Join(lines[start:], "\n")
	line, offset := start, 0
	for _, span := range examples(text) {
		line += strings.Count(text[offset:span[0]], "\n")
		for range strings.Count(text[span[0]:span[1]], "\n") {
			line++
			rows[line].example = true
		}
		offset = span[1]
	}
	for i, l := range lines {
		key, _ := splitKey(l)
		r := &rows[i]
		r.key = decode.Fold(key)
		_, r.known = roleKeys.Find(key)
		r.prose = !continues(l) && (key == "" || r.example || speaker.MatchString(key))
	}
	return rows
}

// descriptionRows returns the lines that belong to the description on line
// start. Where a line could be a key or text it takes the reading that grants
// less: a limit is a key, and any other key amid prose is text.
func (f *file) descriptionRows(lines []string, start int) []int {
	rows := classify(lines, start)
	_, lastProse, _ := lo.FindLastIndexOf(rows, func(r row) bool { return r.prose })
	setIn := func(rows []row, key string) bool {
		return slices.ContainsFunc(rows, func(r row) bool { return r.key == key && !r.example })
	}
	own, inProse := []int{start}, false
	for i := start + 1; i < len(lines); i++ {
		r, at, proseFollows := rows[i], decode.Position{Line: i + 1}, i < lastProse
		key, _ := splitKey(lines[i])
		limit := limitOn(lines[i])
		switch {
		case r.key == "" || r.prose:
			if !inProse && !proseFollows && strings.HasPrefix(lines[i], "#") {
				continue // a comment
			}
			if limit != "" && !setIn(rows, decode.Fold(limit)) {
				f.Warn(at, limit, "is read as part of the description, so it limits nothing; to apply it, move it to the top, unindented")
			}
			inProse = inProse || r.prose
		case !r.known:
			// A misspelt key must get its warning, not vanish into the text.
			if !proseFollows && (!inProse || roleKeys.Misspelt(key)) || !inProse && !proseNext(rows[i:]) {
				return own
			}
		case setIn(rows[:start], r.key) && (inProse || proseFollows), setIn(rows[i+1:], r.key) && proseFollows:
			f.Warn(at, key, "is set on another line, so this one is read as part of the description; indent it to say so")
		case !inProse || !proseFollows:
			return own
		case limit != "":
			f.Warn(at, key, "is in the middle of the description, and is read as a limit; indent it if it is only text")
			for i+1 < len(lines) && continues(lines[i+1]) {
				i++
			}
			continue
		default:
			f.Warn(at, key, "is read as part of the description; to apply it, move it to the top")
		}
		own = append(own, i)
	}
	return own
}

// proseNext reports whether prose comes before the next known key.
func proseNext(rows []row) bool {
	r, _ := lo.Find(rows, func(r row) bool { return r.prose || r.known })
	return r.prose
}
