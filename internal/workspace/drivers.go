package workspace

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/samber/lo"
)

// trusted matches the filters of Git LFS and git-crypt, which need the repository with its
// logins or keys, and run nothing from the files.
var trusted = regexp.MustCompile(`^(/\S*/)?git[- ]lfs (clean|smudge|filter-process)( --skip)?( --)?( %f)?$` +
	`|^"?(/[^\s"]*/)?git-crypt"? (clean|smudge)( --key-name=[\w-]+)?$`)

// cryptDir is where a git directory has what git-crypt keeps.
const cryptDir = "git-crypt"

var driverKey = regexp.MustCompile(`^(filter\..*\.(clean|smudge|process)|merge\..*\.driver)$`)

// confineDrivers makes the user's filters and merge drivers run in the sandbox. An
// agent's .gitattributes can call on any of them, and they run among its files,
// where `./scripts/merge` or `python -m tool` is its own. The result is a file, so
// that it also holds for a client that looks at the worktree.
func (t *Tree) confineDrivers(all []setting) (err error) {
	if t.box == nil {
		return nil
	}
	drivers := lo.Filter(all, func(s setting, _ int) bool { return driverKey.MatchString(s.Key) })
	var confine []string
	for i, s := range drivers {
		if s.Value != "" && !trusted.MatchString(s.Value) {
			if confine == nil {
				paths := t.SandboxPaths(filepath.Join(t.usersTop(all), t.ws.Subdir))
				paths.Commands = lo.Map(drivers, func(s setting, _ int) string { return s.Value })
				if confine, err = t.box.Command(paths); err != nil {
					return err
				}
			}
			drivers[i].Value = confined(confine, s.Value, !strings.HasSuffix(s.Key, ".process"))
		}
	}
	if confine == nil {
		return os.RemoveAll(t.drivers)
	}
	return renameio.WriteFile(t.drivers, []byte(configText(drivers)), 0o600)
}

var percent = regexp.MustCompile(`%.`)

// confined returns a shell command that runs another behind the prefix. Git fills in
// some placeholders with quoted names of an agent's choice, which are passed as
// arguments so that they stay text.
func confined(prefix []string, command string, placeholders bool) string {
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
	var words []string
	for _, word := range prefix {
		if placeholders {
			word = strings.ReplaceAll(word, "%", "%%")
		}
		words = append(words, quote(word))
	}
	var names []string
	if placeholders {
		command = percent.ReplaceAllStringFunc(command, func(p string) string {
			if !strings.ContainsAny(p, "fPSXY") {
				return p
			}
			names = append(names, p)
			return `"${` + strconv.Itoa(len(names)) + `}"`
		})
	}
	return strings.Join(append(append(words, "/bin/sh", "-c", quote(command), "sh"), names...), " ")
}
