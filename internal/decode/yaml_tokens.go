package decode

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// tokenize splits text for the parser, and mends what the library gets wrong in valid YAML.
func tokenize(text string) (mended token.Tokens) {
	tokens := lexer.Tokenize(text)
	if len(tokens) > 0 && tokens[len(tokens)-1].Type == token.InvalidType && strings.HasSuffix(text, "\n") {
		tokens = lexer.Tokenize(text + "#") // It refuses a block such as |2 if a blank line ends the file.
	}
	if len(tokens) > maxTokens {
		return tokens
	}
	braces, last, wrapped := 0, &token.Token{}, map[*token.Token][]string{}
	for _, t := range tokens {
		restoreTabs(t)
		switch {
		case t.Type == token.MappingStartType:
			braces++
		case t.Type == token.MappingEndType:
			braces--
		case opensEmptyDocument(t): // The parser would lose all that follows.
			continue
		case braces > 0 && t.Type == token.InvalidType && tabbedKey.MatchString(t.Origin):
			// The lexer refuses a tab before a key, and swallows the colon.
			mended.Add(token.New(strings.TrimSpace(t.Origin), t.Origin, t.Position))
			t = token.MappingValue(t.Position)
		case braces > 0 && unquoted(last) && unquoted(t) && t.NextType() != token.MappingValueType:
			// The lexer ends a text that wraps onto a line with less indent than its key.
			wrapped[last] = append(wrapped[last], t.Origin)
			continue
		}
		mended.Add(t)
		last = t
	}
	for t, rest := range wrapped {
		t.Type, t.Value = token.StringType, unwrap(t.Origin+strings.Join(rest, ""))
	}
	return mended
}

var (
	tabbedKey  = regexp.MustCompile(`^\s*\t *\w[\w./-]* *$`)
	lineBreaks = regexp.MustCompile(`[ \t]*\n[ \t\n]*`)
)

func opensEmptyDocument(t *token.Token) bool {
	next := t.Next
	for t.Type == token.DocumentHeaderType && next != nil && next.Type == token.CommentType {
		next = next.Next
	}
	return t.Type == token.DocumentHeaderType && next != nil && next.Type == t.Type
}

// unquoted leaves out the name of an anchor or an alias, which the lexer gives as text.
func unquoted(t *token.Token) bool {
	named := t.PreviousType() == token.AnchorType || t.PreviousType() == token.AliasType
	return !named && (t.Type == token.StringType || t.Type == token.IntegerType || t.Type == token.FloatType || t.Type == token.BoolType)
}

// unwrap reads unquoted text, in which a line break is a space, or the blank lines that follow it.
func unwrap(written string) string {
	return lineBreaks.ReplaceAllStringFunc(strings.Trim(written, " \t\n"), func(space string) string {
		return cmp.Or(strings.Repeat("\n", strings.Count(space, "\n")-1), " ")
	})
}

// restoreTabs gives unquoted text the tabs that the lexer drops from between its words.
func restoreTabs(t *token.Token) {
	if !strings.Contains(t.Origin, "\t") || strings.Contains(t.Value, "\t") {
		return
	}
	if written := unwrap(t.Origin); written != t.Value && strings.ReplaceAll(written, "\t", "") == t.Value {
		t.Type, t.Value = token.StringType, written
	}
}
