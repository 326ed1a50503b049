package worker

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/samber/lo"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/baton/baton/activities"
	"github.com/baton/baton/worker/config"
)

// Machine returns the options that say where and how programs run in a home.
func Machine(home config.Home, s config.Settings) activities.Options {
	return activities.Options{
		Worktrees: home.Worktrees(), Scratch: home.Scratch(), Clones: home.Clones(),
		Environ: os.Environ(), PassEnv: s.PassEnv,
		Prices:   lo.MapValues(s.Prices, func(p config.Price, _ string) activities.Price { return activities.Price(p) }),
		Backends: lo.MapValues(s.Backends, func(b config.Backend, _ string) activities.Backend { return activities.Backend(b) }),
		Forge:    activities.Forge(s.Forge),
		Sandbox:  SandboxOf(home, s),
	}
}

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
