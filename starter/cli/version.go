package cli

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// A release sets these with -ldflags; see .goreleaser.yaml.
var version, commit string

// buildVersion says which build this is.
type buildVersion struct {
	Version  string `json:"version"` // "devel" if the build has none
	Commit   string `json:"commit"`  // empty if it is not known
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// thisBuild prefers what the release set to what the go command recorded.
func thisBuild() buildVersion {
	v := buildVersion{Version: version, Commit: commit, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	v.Version = cmp.Or(v.Version, strings.Trim(info.Main.Version, "()"), "devel")
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			v.Commit = cmp.Or(v.Commit, setting.Value)
		}
	}
	return v
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of this program",
		Long:  "Print the version of this program. `baton --version` does the same.",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			v := thisBuild()
			return a.print(v, func(w io.Writer) {
				details := v.Go + ", " + v.Platform
				if v.Commit != "" {
					details = fmt.Sprintf("commit %.12s, %s", v.Commit, details)
				}
				fmt.Fprintf(w, "baton %s (%s)\n", v.Version, details)
			})
		},
	}
}

// spellVersion turns the root's --version into the command. Cobra's own flag would
// ignore --json.
func spellVersion(root *cobra.Command, args []string) []string {
	i := slices.Index(args, "--version")
	if i < 0 {
		return args
	}
	if named, rest, err := root.Find(args[:i]); err != nil || named != root || slices.Contains(rest, "--") {
		return args
	}
	return slices.Concat(args[:i], []string{"version"}, args[i+1:])
}
