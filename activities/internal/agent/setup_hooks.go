package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
)

// hooks has, for each event, groups that each have a list of handlers under the
// key "hooks". The three CLIs write them alike.
type hooks map[string][]object

func joinHooks(all ...hooks) hooks {
	joined := hooks{}
	for _, h := range all {
		for event, groups := range h {
			joined[event] = append(joined[event], groups...)
		}
	}
	return joined
}

// mapHandlers returns the hooks with each handler replaced by what to makes of a copy, or dropped for nil.
func (h hooks) mapHandlers(to func(object) object) hooks {
	mapped := hooks{}
	for event, groups := range h {
		for _, group := range groups {
			handlers := lo.FilterMap(field[[]object](group, "hooks"), func(handler object, _ int) (object, bool) {
				handler = to(lo.Assign(handler))
				return handler, handler != nil
			})
			if len(handlers) > 0 {
				mapped[event] = append(mapped[event], lo.Assign(group, object{"hooks": marshal(handlers)}))
			}
		}
	}
	return mapped
}

// mapScripts replaces the files that the hooks' commands name.
func (h hooks) mapScripts(f scriptFinder) hooks {
	return h.mapHandlers(func(handler object) object {
		command := field[string](handler, "command")
		if lo.HasKey(handler, "args") { // It is run without a shell.
			argv := append([]string{command}, field[[]string](handler, "args")...)
			for i, arg := range slices.Clone(argv) {
				if moved := f.word(arg, i <= 1); moved != "" {
					argv[i] = moved
				}
			}
			handler["command"], handler["args"] = marshal(argv[0]), marshal(argv[1:])
		} else if command != "" {
			handler["command"] = marshal(f.shell(command))
		}
		return handler
	})
}

// A scriptFinder finds the files that shell text names. A hook's script would otherwise
// be the one in the workspace, which the agent can edit, or in the user's hidden home.
type scriptFinder struct {
	dir, top, home, config string
	// to returns what replaces a path, or "". Run is set where a program is expected.
	to func(path string, run bool) string
}

const gitTop = "$(git rev-parse --show-toplevel)"

var (
	shellToken = regexp.MustCompile(`(?:` + regexp.QuoteMeta(gitTop) + `|"[^"\n]*"|'[^'\n]*'|\\ |[^\s;&|<>()"'])+|[;&|(>\n]`)
	// runner matches the tokens after which a program is expected.
	runner       = regexp.MustCompile(`^([;&|(\n.!{]|\w+=.*|if|then|else|do|exec|env|source|run|npx|(.*/)?((ba|z|da)?sh|python[\d.]*|node|bun|deno|tsx|ruby|perl|php|uv))$`)
	leadVariable = regexp.MustCompile(`^(?:\$(\w+)|\$\{(\w+)(?::?-[^}]*)?\}|(~|` + regexp.QuoteMeta(gitTop) + `))/`)
	shellFlag    = regexp.MustCompile(`^-[a-z]*c$`)
	assignment   = regexp.MustCompile(`^\w+=`)
	hooksDir     = regexp.MustCompile(`\.(claude|codex|gemini)/hooks$`)
	shellScript  = regexp.MustCompile(`^#!.*\b(ba|z|da)?sh\b`)
)

func (f scriptFinder) shell(text string) string {
	run, previous := true, ""
	return shellToken.ReplaceAllStringFunc(text, func(token string) string {
		expected, after := run, previous
		run, previous = runner.MatchString(token) || run && token[0] == '-', token
		name := assignment.FindString(token)
		switch quote, n := token[0], len(token)-1; {
		case after == ">": // A log is not to be frozen.
		case expected && shellFlag.MatchString(after) && n > 0 && (quote == '\'' || quote == '"') && strings.IndexByte(token[1:], quote) == n-1:
			// As in: bash -c '"$HOME"/.claude/hooks/guard.sh'
			inner := f.shell(token[1:n])
			if quote == '\'' {
				inner = strings.ReplaceAll(inner, `'`, `'\''`)
			}
			return token[:1] + inner + token[n:]
		default:
			if moved := f.word(strings.NewReplacer(`"`, "", `'`, "", `\ `, " ").Replace(token[len(name):]), expected && name == ""); moved != "" {
				return name + roles.CommandLine([]string{moved})
			}
		}
		return token
	})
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
	if strings.ContainsAny(word, "/.") {
		return f.to(filepath.Join(f.dir, word), run)
	}
	return ""
}

func (s *Setup) finder(to func(string, bool) string) scriptFinder {
	return scriptFinder{dir: filepath.Join(s.Top, s.Subdir), top: s.Top, home: homeOf(s.place.env()), config: s.own.Home, to: to}
}

func isShellScript(name string, f frozenFile) bool {
	return filepath.Ext(name) == ".sh" || shellScript.Match(f.Data)
}

// freezeScripts freezes the programs that the hooks run, if they are the project's or
// in the CLI's home. Those in a directory for hooks come with their neighbours.
func (s *Setup) freezeScripts(project, own *collector, configDir string) {
	var f scriptFinder
	add := func(c *collector, path string) {
		if lo.HasKey(c.Scripts, c.name(path)) {
			return
		}
		if file, ok := c.asset(path); ok {
			c.Scripts[c.name(path)], c.size = file, c.size+len(file.Data)+fileOverhead
			if isShellScript(path, file) {
				f.shell(string(file.Data))
			}
		}
	}
	walked := map[string]bool{}
	f = s.finder(func(path string, run bool) string {
		c, dir := project, filepath.Join(s.place.Dir, configDir)
		if inside(s.own.Home, path) {
			c, dir = own, s.own.Home
		}
		first, _, nested := strings.Cut(strings.TrimPrefix(path, dir+"/"), "/")
		switch {
		case !inside(dir, path) && !inside(s.Top, path), strings.Contains(path, "/node_modules/"), strings.Contains(path, "venv/"):
		case first != "hooks" && (!run || isDir(path)), !c.stays(path):
		case inside(dir, path) && (nested || isDir(path)) && first != "plugins" && !walked[filepath.Join(dir, first)]:
			walked[filepath.Join(dir, first)] = true
			c.walk(filepath.Join(dir, first), func(path string) { add(c, path) })
		case !isDir(path):
			add(c, path)
		}
		return ""
	})
	joinHooks(s.own.Hooks, s.Project.Hooks).mapScripts(f)
}

// cover reports whether name is one of the scripts, or the directory for hooks that has some.
func (files frozenFiles) cover(name string) bool {
	return lo.HasKey(files, name) ||
		hooksDir.MatchString(name) && slices.ContainsFunc(lo.Keys(files), func(script string) bool { return inside(name, script) })
}

// staged returns a finder that points at a turn's copies of the scripts.
func (s *Setup) staged(turn Turn) scriptFinder {
	st := stageOf(turn)
	return s.finder(func(path string, _ bool) string {
		if s.own.Scripts.cover(path) {
			return st.own(path)
		}
		if name := strings.TrimPrefix(path, s.Top+"/"); s.Project.Scripts.cover(name) {
			return st.hooks(name)
		}
		return ""
	})
}

// hooks returns all the hooks, as a turn's CLI is to run them.
func (s *Setup) hooks(turn Turn) hooks {
	return joinHooks(s.own.Hooks, s.Project.Hooks).mapScripts(s.staged(turn))
}

// runnable returns scripts that call the frozen copies of each other.
func (s *Setup) runnable(turn Turn, scripts frozenFiles) frozenFiles {
	return lo.MapValues(scripts, func(f frozenFile, name string) frozenFile {
		if isShellScript(name, f) {
			f.Data = []byte(s.staged(turn).shell(string(f.Data)))
		}
		return f
	})
}

// layScripts writes the project's scripts among links to the rest of the workspace,
// so that one which goes by its own place finds the task's files and packages.
func (st stage) layScripts(turn Turn) error {
	s := &turn.Setup
	if err := s.runnable(turn, s.Project.Scripts).lay(st.hooks(), s.topOf(s.place.Dir)); err != nil {
		return err
	}
	for _, dir := range lo.Uniq(lo.FlatMap(lo.Keys(s.Project.Scripts), func(name string, _ int) []string { return upward(filepath.Dir(name)) })) {
		entries, _ := os.ReadDir(filepath.Join(s.topOf(turn.Dir), dir))
		for _, entry := range entries {
			if err := os.Symlink(filepath.Join(s.topOf(turn.Dir), dir, entry.Name()), st.hooks(dir, entry.Name())); err != nil && !os.IsExist(err) {
				return err
			}
		}
	}
	return nil
}

// hookRefuses is the exit status by which a hook refuses something.
const hookRefuses = 2

// hookFailed adds a warning, unless there is one for that hook: the CLI goes on as if a guard that fails had agreed.
func hookFailed(warnings []string, hook, cause string) []string {
	start := fmt.Sprintf("a %s hook failed, and so checked nothing", api.Clip(hook, 100))
	if slices.ContainsFunc(warnings, func(w string) bool { return strings.HasPrefix(w, start) }) {
		return warnings
	}
	return append(warnings, fmt.Sprintf("%s (%s); see that it works in the sandbox", start, api.Clip(strings.TrimSpace(cause), api.ReasonBytes)))
}

func errHookStopped(why string) *api.Error {
	return api.Errorf(api.CodeNotAllowed, "a hook in the agent's settings stopped it (%s); change the task or the hook", api.Clip(strings.TrimSpace(why), tailBytes))
}
