package roles

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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

func TestAFarOffNameGetsWhatIsAllowed(t *testing.T) {
	t.Parallel()
	const first = "steps:\n- {id: build, prompt: p}\n"
	for text, want := range map[string]string{
		first + "- {id: b, prompt: p, budget: 1}":       "unknown key; the keys here are id, role, prompt, depends_on, ",
		first + "- {id: b, prompt: p, when: x}":         "unknown key; the keys here are id, role, prompt, depends_on, ",
		first + "- {id: b, prompt: p, depends_on: [z]}": `no step has the id "z"; the steps are build`,
		first + "- {id: b, prompt: p, role: zebra}":     `there is no role "zebra"; the roles are broken, dev, `,
		"tasks: [{prompt: p, team: [zebra]}]":           "name another; the roles are broken, dev, ",
	} {
		_, err := readTasks(t, "run.yaml", text, Defaults{})
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "did you mean")
	}
	_, warnings := parsed(t, "r.yaml", "zebra: 1")
	assert.Contains(t, warnings, "unknown key, ignored; the keys here are name, description, ")
}
