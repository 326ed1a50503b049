package roles_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
)

func TestOnlyAnAgentThatRemembersIsToldOfLostFiles(t *testing.T) {
	t.Parallel()
	for _, b := range []roles.Briefing{
		{Prompt: "./...", Cause: api.CauseLost},
		{Prompt: "./...", Cause: api.CauseStart, Interrupted: true, Lost: true},
	} {
		assert.Equal(t, "./...", b.Message())
		b.Remembers = true
		assert.Contains(t, b.Message(), "were lost")
	}
}
