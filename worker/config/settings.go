package config

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/viper"

	"github.com/baton/baton/roles"
)

// defaultMaxAgents suits a laptop: an agent CLI holds a few hundred megabytes.
const defaultMaxAgents = 8

const defaultDailyBudget = 100

// Settings are the merged settings. The embedded ones travel with a task, and the
// next two go to the project's board. The rest belong to the machine, and no
// project can change them.
type Settings struct {
	roles.Settings `mapstructure:",squash"`

	// DailyBudget is the USD that work which no person started may spend in a day.
	DailyBudget float64  `mapstructure:"daily_budget"`
	Members     []Member `mapstructure:"members"`

	Worker struct {
		LogFormat string `mapstructure:"log_format"` // json or text; the default is the program's
		MaxAgents int    `mapstructure:"max_agents"` // agent processes at once
		Listen    string `mapstructure:"listen"`     // the address of the HTTP listener, if any
	} `mapstructure:"worker"`
	// PassEnv names the worker's variables that agents get beside the usual few.
	PassEnv []string `mapstructure:"pass_env"`
	// Store is the blob store's directory or URL, if one is set; see [Settings.StorePlace].
	Store string `mapstructure:"store"`
	// Projects says where to clone each named project from. The names are in lower case.
	Projects map[string]string `mapstructure:"projects"`
	// Prices are the operator's own, keyed by the model's name in lower case.
	Prices map[string]Price `mapstructure:"prices"`
	// Sandbox is auto, required or off. The two lists hold full paths.
	Sandbox         string   `mapstructure:"sandbox"`
	SandboxWritable []string `mapstructure:"sandbox_writable"`
	SandboxHidden   []string `mapstructure:"sandbox_hidden"`
	// Backends are the operator's own, keyed by name in lower case.
	Backends map[string]Backend `mapstructure:"backends"`
	Forge    Forge              `mapstructure:"forge"`
}

// Price is what a model charges, in USD per million tokens.
type Price struct {
	Input      float64 `mapstructure:"input"`
	Output     float64 `mapstructure:"output"`
	CacheWrite float64 `mapstructure:"cache_write"`
	CacheRead  float64 `mapstructure:"cache_read"`
}

// Backend is an agent program that the operator has named.
type Backend struct {
	Kind    string   `mapstructure:"kind"`
	Command []string `mapstructure:"command"`
	// Variables are the worker's that the program gets. A name may end in "*".
	Variables []string `mapstructure:"variables"`
	// State lists where the program keeps its login and conversations.
	State []string `mapstructure:"state"`
}

// Forge says where pull requests go, and how the worker logs in there.
type Forge struct {
	Kind                string `mapstructure:"kind"`
	URL                 string `mapstructure:"url"`
	TokenEnv            string `mapstructure:"token_env"`
	TokenFile           string `mapstructure:"token_file"`
	AppID               int64  `mapstructure:"app_id"`
	PrivateKeyFile      string `mapstructure:"private_key_file"`
	DefaultOrganization string `mapstructure:"default_organization"`
}

// LoadMachine reads the home's settings file and this process's variables.
func LoadMachine(home Home) (Settings, error) { return load(home, "", os.Environ(), nil) }

// StorePlace returns the blob store's URL or directory. A relative setting starts at the
// home, so that every process agrees on it wherever it was started.
func (s Settings) StorePlace(home Home) string {
	switch {
	case s.Store == "":
		return home.Blobs()
	case filepath.IsAbs(s.Store), strings.Contains(s.Store, "://"):
		return s.Store
	default:
		return filepath.Join(home.ConfigDir, s.Store)
	}
}

// OnCluster returns the settings as they hold with a Temporal cluster. Its workers have
// homes of their own, so a store that names a directory is that directory's file URL.
func (s Settings) OnCluster(home Home) Settings {
	if s.Store != "" && !strings.Contains(s.Store, "://") {
		s.Store = (&url.URL{Scheme: "file", Path: s.StorePlace(home)}).String()
	}
	return s
}

// StoreDir returns the directory that the blob store is in, or "" for a bucket.
func (s Settings) StoreDir(home Home) string {
	switch u, err := url.Parse(s.Store); {
	case err != nil || !strings.Contains(s.Store, "://"):
		return s.StorePlace(home)
	case u.Scheme == "file":
		return u.Path
	}
	return ""
}

// load merges every source. An empty project stands for none.
func load(home Home, project string, environ, overrides []string) (Settings, error) {
	// Model names hold dots, colons and slashes, so none of them can part keys.
	l := &loader{merged: viper.NewWithOptions(viper.KeyDelimiter("\x00"))}
	if err := l.addFile(home.ConfigDir, ""); err != nil {
		return Settings{}, err
	}
	if project != "" && !home.IsIn(project) {
		if err := l.addFile(filepath.Join(project, batonDir), home.ConfigFile()); err != nil {
			return Settings{}, err
		}
	}
	if err := l.addVariables(environ, overrides); err != nil {
		return Settings{}, err
	}

	s := Settings{Settings: roles.DefaultSettings(), DailyBudget: defaultDailyBudget, Sandbox: "auto"}
	s.Worker.MaxAgents = defaultMaxAgents
	if err := l.merged.Unmarshal(&s); err != nil {
		return Settings{}, fmt.Errorf("decode the merged settings: %w", err)
	}
	return s, nil
}
