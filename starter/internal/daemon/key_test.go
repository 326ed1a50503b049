package daemon

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/starter/internal/key"
)

// exports returns what a shell has after it has evaluated `baton env`.
func (h testHome) exports(info Info) (env []string) {
	for name, value := range Environment(h.Home, info) {
		env = append(env, name+"="+value)
	}
	return env
}

func TestARestartMendsAnUnfitKey(t *testing.T) {
	t.Parallel()
	for says, c := range map[string]struct {
		spoil  func(path string) error
		logged bool
	}{
		"no such file":                 {os.Remove, false},
		"damaged":                      {func(path string) error { return os.Truncate(path, 100) }, true},
		"open to other users":          {func(path string) error { return os.Chmod(path, 0o644) }, true},
		"not the one that it started ": {func(path string) error { _, err := key.Create(path); return err }, false},
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			h := newHome(t)
			before := succeed(t, h.command(t, "run"))
			shell := h.exports(before)
			require.NoError(t, c.spoil(h.Key()))

			assert.Regexp(t, says+".*baton down", refuse(t, h.command(t, "run", shell...)))
			assert.Regexp(t, says+".*baton down", refuse(t, h.command(t, "detach")))
			_, err := Down(t.Context(), h.Home)
			require.NoError(t, err)

			assert.NotEqual(t, before.Fingerprint, succeed(t, h.command(t, "run", shell...)).Fingerprint)
			if c.logged {
				assert.Contains(t, h.get("logs/engine.log"), says)
			}
		})
	}
}

func TestAClientWithTheWrongKeyIsToldWhatToDo(t *testing.T) {
	t.Parallel()
	h, other := newHome(t), newHome(t)
	address := "TEMPORAL_ADDRESS=" + succeed(t, h.command(t, "run")).Address
	shell := other.exports(succeed(t, other.command(t, "run")))

	assert.Contains(t, refuse(t, other.command(t, "status", address)), "that home's key")
	assert.Contains(t, refuse(t, other.command(t, "status", append(shell, address)...)), "unset BATON_ENGINE TEMPORAL_TLS_")
}
