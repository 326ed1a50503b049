package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted/capped"
)

func TestCostlySettingsAreRefused(t *testing.T) {
	t.Parallel()
	capped.Run(t, func() {
		lines := func(n int, format string) string {
			return strings.Join(lo.Times(n, func(i int) string { return fmt.Sprintf(format, i) }), "")
		}
		long, home := strings.Repeat("x", 100_000), homeWith(t, "tiers: {a: b}")
		for text, want := range map[string]string{
			"notify: [&a " + long + strings.Repeat(",*a", 10_000) + "]":                            ":1:9: YAML aliases expand this value past 2 MiB",
			"tiers:\n  a: &a " + long + "\n" + lines(4000, "  t%d: *a\n"):                          ":2:4: YAML aliases expand",
			"a: &a [" + strings.Repeat("x,", 2000) + "]\nb: [" + strings.Repeat("*a,", 2000) + "]": ":2:4: YAML aliases expand",
			"tiers:\n" + lines(60_000, "  t%d: m\n"):                                               "more than 40000 YAML tokens",
			strings.Repeat("[", 30_000):                                                            "nested too deeply",
			strings.Repeat("[", api.MaxFileBytes):                                                  "more than 40000 YAML tokens",
			"tiers:\n" + lines(5001, "  t%d: m\n"):                                                 "keep at most 5000",
		} {
			_, err := load(home, projectWith(t, text), nil, nil)
			requireRefusal(t, err, api.CodeTooLarge, want)
		}
		_, err := load(home, projectWith(t, "instructions: ["+lines(10_000, "d%d/../a,")+"]"), nil, nil)
		requireRefusal(t, err, api.CodeBadFile, "at most 256")

		s, err := load(home, projectWith(t, "notify: &a [go, test]\nworkspace: {setup: *a}"), nil, nil)
		require.NoError(t, err)
		require.Equal(t, []string{"go", "test"}, s.Workspace.Setup)
	})
}
