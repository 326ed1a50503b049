package agent

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/baton/baton/roles"
)

// A scriptFinder finds the files that shell text runs or reads. A hook's script would otherwise
// be the one in the workspace, which the agent can edit, or in the user's hidden home.
type scriptFinder struct {
	dir, top, home, config string
	// to returns what replaces a path, or "". Run is set where a program is expected.
	to func(path string, run bool) string
}

const gitTop = "$(git rev-parse --show-toplevel)"

var (
	// runner matches the words after which a program is expected.
	runner       = regexp.MustCompile(`^(\.|\w+=.*|exec|env|source|run|npx|(.*/)?((ba|z|da)?sh|python[\d.]*|node|bun|deno|tsx|ruby|perl|php|uv))$`)
	leadVariable = regexp.MustCompile(`^(?:\$(\w+)|\$\{(\w+)(?::?-[^}]*)?\}|(~|` + regexp.QuoteMeta(gitTop) + `))/`)
	shellFlag    = regexp.MustCompile(`^-[a-z]*c$`)
	fileTest     = regexp.MustCompile(`^-[defrsx]$`)
	patternsFlag = regexp.MustCompile(`^-[a-zA-Z]*f$`)
	unquoted     = strings.NewReplacer(`"`, "", `'`, "", `\ `, " ")
)

// shell replaces the files that text runs or reads. A path that is only text stays,
// since a guard would no longer know what it is there to protect.
func (f scriptFinder) shell(text string) string {
	script, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return text
	}
	e := shellEdit{f, text, map[*syntax.Word]string{}}
	compared := comparedVariables(script)
	syntax.Walk(script, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.CallExpr:
			e.call(n.Args)
		case *syntax.Assign:
			if n.Name != nil && n.Value != nil && !compared[n.Name.Value] {
				e.move(n.Value, false)
			}
		case *syntax.Redirect:
			if n.Op == syntax.RdrIn {
				e.move(n.Word, false)
			}
		case *syntax.UnaryTest:
			if word, ok := n.X.(*syntax.Word); ok && fileTest.MatchString(n.Op.String()) {
				e.move(word, false)
			}
		}
		word, _ := node.(*syntax.Word)
		return e.moved[word] == ""
	})
	for _, word := range slices.SortedFunc(maps.Keys(e.moved), func(a, b *syntax.Word) int { return cmp.Compare(b.Pos().Offset(), a.Pos().Offset()) }) {
		text = text[:word.Pos().Offset()] + e.moved[word] + text[word.End().Offset():]
	}
	return text
}

// A shellEdit collects what replaces the words of a text.
type shellEdit struct {
	scriptFinder
	text  string
	moved map[*syntax.Word]string
}

func (e shellEdit) source(w *syntax.Word) string { return e.text[w.Pos().Offset():w.End().Offset()] }

func (e shellEdit) move(w *syntax.Word, run bool) {
	if moved := e.word(unquoted.Replace(e.source(w)), run); moved != "" {
		e.moved[w] = roles.CommandLine([]string{moved})
	}
}

func (e shellEdit) call(words []*syntax.Word) {
	run, hasPattern, previous := true, false, ""
	for _, w := range words {
		token := e.source(w)
		switch program := e.source(words[0]); {
		case program == "echo", program == "printf", program == "git":
		case program == "[", program == "test":
			if fileTest.MatchString(previous) {
				e.move(w, false)
			}
		case isGrep(program) && !hasPattern:
			hasPattern = patternsFlag.MatchString(token) || w != words[0] && token[0] != '-'
		case run && shellFlag.MatchString(previous) && len(w.Parts) == 1 && (token[0] == '\'' || token[0] == '"'):
			// As in: bash -c '"$HOME"/.claude/hooks/guard.sh'
			quote, inner := token[:1], e.shell(token[1:len(token)-1])
			if quote == "'" {
				inner = strings.ReplaceAll(inner, `'`, `'\''`)
			}
			e.moved[w] = quote + inner + quote
		default:
			e.move(w, run)
		}
		run, previous = runner.MatchString(token) || run && token[0] == '-', token
	}
}

func isGrep(program string) bool { return strings.HasSuffix(program, "grep") || program == "rg" }

// comparedVariables returns the names of those that a script holds against other text.
func comparedVariables(script *syntax.File) map[string]bool {
	names := map[string]bool{}
	syntax.Walk(script, func(node syntax.Node) bool {
		var words []*syntax.Word
		switch n := node.(type) {
		case *syntax.BinaryTest:
			if word, ok := n.Y.(*syntax.Word); ok && n.Op != syntax.AndTest && n.Op != syntax.OrTest {
				words = append(words, word)
			}
		case *syntax.CaseItem:
			words = n.Patterns
		case *syntax.CallExpr:
			if slices.ContainsFunc(n.Args, func(w *syntax.Word) bool {
				return isGrep(w.Lit()) || slices.Contains([]string{"=", "==", "!="}, w.Lit())
			}) {
				words = n.Args
			}
		}
		for _, word := range words {
			syntax.Walk(word, func(node syntax.Node) bool {
				if use, ok := node.(*syntax.ParamExp); ok && use.Param != nil {
					names[use.Param.Value] = true
				}
				return true
			})
		}
		return true
	})
	return names
}

func (f scriptFinder) word(word string, run bool) string {
	if lead := leadVariable.FindStringSubmatch(word); lead != nil {
		dir := map[string]string{
			"~": f.home, "HOME": f.home, "CLAUDE_CONFIG_DIR": f.config, "CODEX_HOME": f.config, gitTop: f.top,
			"CLAUDE_PROJECT_DIR": f.dir, "GEMINI_PROJECT_DIR": f.dir, "PWD": f.dir,
		}[lead[1]+lead[2]+lead[3]]
		if dir == "" {
			return ""
		}
		return f.to(filepath.Join(dir, word[len(lead[0]):]), run)
	}
	if filepath.IsAbs(word) {
		return f.to(filepath.Clean(word), run)
	}
	if strings.ContainsAny(word, "/.") && !strings.ContainsAny(word, "$`") && word != "." {
		return f.to(filepath.Join(f.dir, word), run)
	}
	return ""
}
