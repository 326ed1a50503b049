package cli

import (
	"log"
	"os"
	"strings"
	"testing"

	"github.com/samber/lo"
)

func TestMain(m *testing.M) {
	// A command starts an engine by running its own program, which here would run every test again.
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		log.Fatal("a test that needs an engine belongs in e2e")
	}
	// Keep the developer's own cluster and settings out.
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "BATON_") || strings.HasPrefix(name, "TEMPORAL_") {
			lo.Must0(os.Unsetenv(name))
		}
	}
	lo.Must0(os.Setenv("TEMPORAL_CONFIG_FILE", os.DevNull))
	m.Run()
}
