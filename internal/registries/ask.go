package registries

import (
	"bytes"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/policy/hosts"
)

// A manager is a package manager, and how to learn where it gets packages when nothing is configured.
type manager struct {
	// ask is a command that prints the registries. With no arguments it is not run.
	ask []string
	// answer, unless nil, finds them in the output, in its first group.
	answer *regexp.Regexp
	// downloads are the hosts that it is sent on to, and cannot be asked for.
	downloads []string
}

var (
	pipDefault = regexp.MustCompile(`(?s)--(?:index-url|default-index)\b[^(]*\((?:by\s+)?default:?\s+<?(.*?)>?\)`)
	pipFiles   = []string{"files.pythonhosted.org"}
	jvmFiles   = []string{"repo.maven.apache.org", "repo1.maven.org", "*.gradle.org"}
)

var managers = []manager{
	{ask: []string{"go", "env", "GOPROXY"}, downloads: []string{"storage.googleapis.com"}},
	{ask: []string{"go", "env", "GOSUMDB"}, answer: regexp.MustCompile(`^([\w-]+\.[\w.-]+)`)},
	{ask: []string{"npm", "config", "get", "registry"}},
	{ask: []string{"pnpm", "config", "get", "registry"}},
	{ask: []string{"yarn", "config", "get", "registry"}},
	{ask: []string{"yarn", "config", "get", "npmRegistryServer"}},
	{ask: []string{"python3", "-I", "-m", "pip", "install", "--help"}, answer: pipDefault, downloads: pipFiles},
	{ask: []string{"pip", "install", "--help"}, answer: pipDefault, downloads: pipFiles},
	{ask: []string{"uv", "help", "pip", "install"}, answer: pipDefault, downloads: pipFiles},
	{ask: []string{"gem", "sources"}},
	{ask: []string{"composer", "config", "--global", "repositories"}, downloads: []string{"api.github.com", "codeload.github.com"}},
	{ask: []string{"dotnet", "nuget", "list", "source"}},
	{ask: []string{"conda", "config", "--show", "channel_alias", "default_channels"}},
	{ask: []string{"cargo"}, downloads: []string{"*.crates.io"}},
	{ask: []string{"java"}, downloads: jvmFiles},
}

const (
	askTimeout = 20 * time.Second
	// keepAnswers is how long it takes a worker to learn of a package manager that is new.
	keepAnswers = 10 * time.Minute
)

// An Asker asks the package managers on a PATH for their registries. The zero value is ready.
type Asker struct {
	mu      sync.Mutex
	answers map[string]answers // by PATH
}

type answers struct {
	asked time.Time
	wait  func() hosts.List
}

// Ask takes a second or so unless it was lately asked. It runs the programs unconfined,
// so the environment must be the user's own.
func (a *Asker) Ask(environ []string) hosts.List {
	path := process.Getenv(environ, "PATH")
	a.mu.Lock()
	a.answers = lo.OmitBy(a.answers, func(_ string, known answers) bool { return time.Since(known.asked) > keepAnswers })
	known, ok := a.answers[path]
	if !ok {
		known = answers{time.Now(), sync.OnceValue(func() hosts.List { return askAll(environ) })}
		a.answers[path] = known
	}
	a.mu.Unlock()
	return known.wait()
}

func askAll(environ []string) hosts.List {
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	// None may download another version of itself to answer, or wrap its lines.
	environ = slices.Concat(environ, []string{"GOTOOLCHAIN=local", "COREPACK_ENABLE_NETWORK=0", "COLUMNS=1000", "NO_COLOR=1", "DOTNET_NOLOGO=1"})
	lists := make([]hosts.List, len(managers))
	var group sync.WaitGroup
	for i, m := range managers {
		group.Go(func() { lists[i] = m.registries(ctx, environ) })
	}
	group.Wait()
	return lo.Uniq(slices.Concat(lists...))
}

func (m manager) registries(ctx context.Context, environ []string) (list hosts.List) {
	var out bytes.Buffer
	// In no project, whose files could tell a package manager to run code.
	spec := process.Spec{Argv: m.ask, Dir: "/", Env: environ, Stdout: &out}
	if _, err := process.Locate(spec); err != nil {
		return nil
	}
	if len(m.ask) > 1 {
		if p, err := process.Start(ctx, spec); err == nil {
			_, _ = p.Wait() // One that fails prints no address.
		}
		if list = m.read(out.String()); len(list) == 0 {
			return nil
		}
	}
	for _, host := range m.downloads {
		list = append(list, hosts.Rule{Host: host})
	}
	return list
}

func (m manager) read(out string) (list hosts.List) {
	if m.answer == nil {
		return inText(out)
	}
	for _, match := range m.answer.FindAllStringSubmatch(out, -1) {
		list = append(list, inText("https://"+strings.TrimPrefix(match[1], "https://"))...)
	}
	return list
}
