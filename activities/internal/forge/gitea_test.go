//go:build gitea

package forge

import (
	"testing"

	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted/forges"
)

func TestGiteaContract(t *testing.T) {
	t.Parallel()
	people := forges.NewGitea(t)
	contract(t, people, 10)

	t.Run("weak token", func(t *testing.T) {
		site := people.Site()
		site.Token = people.NewToken("read:repository")
		fails(t, second(connect(t, site).Comment(t.Context(), "acme/ours", 1, "Hello")), api.CodeForgeAuth, "required scope.*"+forges.TokenEnv)
	})
}
