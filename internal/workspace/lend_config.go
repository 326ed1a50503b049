package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"
)

// settingsNote holds a checkout's [settings].
const settingsNote = "baton-settings"

// sparseFile is where the git directory of a sparse checkout has its patterns.
const sparseFile = "info/sparse-checkout"

// A setting is one line of git's configuration. Its key has the spelling that git lists.
type setting struct{ Key, Value string }

type settings struct {
	// User has the user's settings that a task's programs get, and Agent the harmless
	// ones that they have changed.
	User, Agent []setting
	// Written is the text of the private repository's config.
	Written string
}

var (
	// withheld settings are secrets, or describe the user's repository and not the private one.
	withheld = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(credential|include|includeif|sendemail|imap|maintenance|safe|trace2)\.` +
			`|^core\.(bare|worktree|repositoryformatversion|askpass|sharedrepository)$|^(lfs\.storage|commit\.template)$` +
			`|^extensions\.(refstorage|worktreeconfig|relativeworktrees|compatobjectformat|preciousobjects|submodulepathconfig)$` +
			`|\.(extraheader|cookiefile|[\w-]*(token|pass|passwd|password|passphrase|secret|key|auth))$`)
	})
	loginInURL = regexp.MustCompile(`(?i)(https?://)[^/\s]*@`)
	// lasting settings are those of an agent's that name no program.
	lasting = regexp.MustCompile(`^(branch\..+\.(remote|merge|rebase)|remote\..+\.(url|fetch|promisor|partialclonefilter)|submodule\..+\.(url|active)` +
		`|user\.(name|email)|core\.sparsecheckoutcone)$`)
)

// imposed settings keep the private repository in a form that Baton reads, and its git from
// waiting for a key or an editor that is not there.
var imposed = []setting{
	{"core.repositoryformatversion", "1"}, {"core.bare", "false"}, {"core.editor", "true"}, {"core.fsmonitor", ""},
	{"core.splitindex", "false"}, {"index.sparse", "false"}, {"gc.auto", "0"}, {"maintenance.auto", "false"},
	{"commit.gpgsign", "false"}, {"tag.gpgsign", "false"}, {"tag.forcesignannotated", "false"}, {"push.gpgsign", "false"},
}

// settings lists git's configuration, or the part that flags name, less Baton's overrides.
func (g git) settings(ctx context.Context, flags ...string) (list []setting, err error) {
	records, err := g.records(ctx, append([]string{"config", "-z", "--list", "--show-scope"}, flags...)...)
	for pair := range slices.Chunk(records, 2) {
		key, value, valued := strings.Cut(pair[len(pair)-1], "\n")
		overridden := func(s string) bool { return strings.EqualFold(s, key+"="+value) }
		if pair[0] != "command" || len(flags) > 0 || !slices.ContainsFunc(overrides, overridden) {
			list = append(list, setting{key, lo.Ternary(valued, value, "true")})
		}
	}
	return list, err
}

func valueOf(list []setting, key string) string {
	s, _, _ := lo.FindLastIndexOf(list, func(s setting) bool { return s.Key == key })
	return s.Value
}

func isTrue(value string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
}

// configText is a configuration file with the settings.
func configText(list []setting) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	var text strings.Builder
	var last string
	for _, s := range list {
		dot := strings.LastIndexByte(s.Key, '.')
		if dot < 0 {
			continue
		}
		if section, sub, nested := strings.Cut(s.Key[:dot], "."); s.Key[:dot] != last {
			fmt.Fprintf(&text, "[%s%s]\n", section, lo.Ternary(nested, ` "`+escape(sub)+`"`, ""))
		}
		last = s.Key[:dot]
		fmt.Fprintf(&text, "\t%s = \"%s\"\n", s.Key[dot+1:], escape(s.Value))
	}
	return text.String()
}

// noteSettings records what the task's programs get of the user's settings. They have all
// in one file, since the sandbox hides those that the user's include.
func (c checkout) noteSettings(all []setting) error {
	noted, _ := readNote[settings](c.note(settingsNote))
	user := []setting{{"user.name", "Baton"}, {"user.email", "baton@localhost"}}
	for _, s := range all {
		proxy := c.box != nil && strings.HasSuffix(s.Key, ".proxy") // A sandbox has its own.
		if !proxy && !withheld().MatchString(s.Key) && !loginInURL.MatchString(s.Key) {
			user = append(user, setting{s.Key, loginInURL.ReplaceAllString(s.Value, "$1")})
		}
	}
	if slices.Equal(noted.User, user) {
		return nil
	}
	noted.User = user
	return writeNote(c.note(settingsNote), noted)
}

// noteModuleSettings is noteSettings for a submodule, which has the remotes of the user's copy.
func (c checkout) noteModuleSettings(ctx context.Context) error {
	all, err := repository(c.gitDir).settings(ctx)
	if err == nil && len(c.copies) > 0 {
		var more []setting
		more, err = repository(c.copies[0]).settings(ctx, "--local")
		all = append(all, lo.Filter(more, func(s setting, _ int) bool { return lasting.MatchString(s.Key) && !slices.Contains(all, s) })...)
	}
	if err != nil {
		return err
	}
	return c.noteSettings(all)
}

// configure writes the private repository's configuration.
func (c checkout) configure(ctx context.Context, p private) (err error) {
	if !exists(c.note(settingsNote)) {
		if err := c.noteModuleSettings(ctx); err != nil {
			return err
		}
	}
	s, _ := readNote[settings](c.note(settingsNote))
	found := p.text("config") + p.text("config.worktree")
	if found != s.Written && found != "" {
		s.Agent = c.changedSettings(ctx, s, found)
	}
	changed := lo.KeyBy(s.Agent, func(s setting) string { return s.Key })
	list := slices.Concat(lo.Reject(s.User, func(s setting, _ int) bool { return lo.HasKey(changed, s.Key) }), s.Agent, imposed)
	list = append(list, setting{"core.sparsecheckout", fmt.Sprint(exists(c.note(sparseFile)))})
	if c.prefix != "" {
		list = append(list, setting{"core.worktree", lo.Must(filepath.Rel(c.private, c.prefix))})
	}
	if text := configText(list); text != s.Written || found != text {
		s.Written = text
		err = cmp.Or(p.put("config", text), p.remove("config.worktree"), writeNote(c.note(settingsNote), s))
	}
	return err
}

// changedSettings returns the lasting settings that an agent has changed by now. Git only
// parses the texts, and one that it cannot parse changes nothing.
func (c checkout) changedSettings(ctx context.Context, s settings, found string) []setting {
	var versions [2]map[string][]setting
	for i, text := range []string{s.Written, found} {
		list, err := repository(c.gitDir).input(text).settings(ctx, "--file=-", "--no-includes")
		if err != nil {
			return s.Agent
		}
		versions[i] = lo.GroupBy(list, func(s setting) string { return s.Key })
	}
	own := lo.KeyBy(s.Agent, func(s setting) string { return s.Key })
	var changed []setting
	for key, values := range versions[1] {
		if lasting.MatchString(key) && (lo.HasKey(own, key) || !slices.Equal(values, versions[0][key])) {
			changed = append(changed, values...)
		}
	}
	slices.SortStableFunc(changed, func(a, b setting) int { return cmp.Compare(a.Key, b.Key) })
	return changed
}

// namedFiles returns the files outside the repository that the user's settings send git to.
func namedFiles(user []setting) (paths []string) {
	home, _ := os.UserHomeDir()
	for key, usual := range map[string]string{"core.excludesfile": "~/.config/git/ignore", "core.attributesfile": "~/.config/git/attributes", "core.hookspath": ""} {
		name := cmp.Or(valueOf(user, key), usual)
		if below, ok := strings.CutPrefix(name, "~/"); ok {
			name = filepath.Join(home, below)
		}
		if filepath.IsAbs(name) && name != os.DevNull && name != home {
			paths = append(paths, name)
		}
	}
	slices.Sort(paths)
	return paths
}
