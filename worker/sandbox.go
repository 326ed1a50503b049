package worker

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/baton/baton/activities"
	"github.com/baton/baton/worker/config"
)

// SandboxOf adds to the settings the files by which an agent could go round Baton.
func SandboxOf(home config.Home, s config.Settings) activities.Sandbox {
	own := []string{
		home.ConfigDir, home.DataDir, s.StoreDir(home), s.Forge.TokenFile, s.Forge.PrivateKeyFile,
		// Any of these may be a link to somewhere else.
		home.ConfigFile(), home.Engine(), home.Worktrees(), home.Scratch(), home.Logs(),
		cmp.Or(os.Getenv("TEMPORAL_CONFIG_FILE"), envconfig.DefaultConfigFilePath()), os.Getenv("TEMPORAL_TLS_CLIENT_KEY_PATH"),
	}
	// A file that cannot be read is reported by whoever connects.
	profiles, _ := envconfig.LoadClientConfig(envconfig.LoadClientConfigOptions{})
	for _, profile := range profiles.Profiles {
		if profile.TLS != nil {
			own = append(own, profile.TLS.ClientKeyPath)
		}
	}
	hidden := slices.Clone(s.SandboxHidden)
	for _, path := range own {
		if full, err := filepath.Abs(path); path != "" && err == nil {
			hidden = append(hidden, full)
		}
	}
	return activities.Sandbox{Mode: s.Sandbox, Writable: s.SandboxWritable, Hidden: hidden}
}

// TrySandbox reports why a worker that started here would have no sandbox.
func TrySandbox(home config.Home, s config.Settings) error {
	return SandboxOf(home, s).Try(os.Environ(), home.Scratch())
}
