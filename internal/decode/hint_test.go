package decode

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAHintIsGivenOnlyWhenItIsClose(t *testing.T) {
	t.Parallel()
	known := []string{"id", "name", "role", "depends_on", "max_turns", "max_duration_secs", "café"}
	for name, want := range map[string]string{
		"ID": "id", "orle": "role", "rol": "role", "roles": "role", "depends": "depends_on", "maxTurn": "max_turns",
		"max_duration_s": "max_duration_secs", "cafe": "café",
		"budget": "", "when": "", "if": "", "x": "", "": "", "rule_of": "", "max_tasks": "", strings.Repeat("name", 1000): "",
	} {
		meant, found := Meant(name, known)
		assert.Equal(t, want, meant, name)
		assert.Equal(t, want != "", found, name)
	}
}
