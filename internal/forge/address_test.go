package forge

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAddressesOnTheForge(t *testing.T) {
	t.Parallel()
	github, gitea := Config{Kind: "github"}, Config{Kind: "gitea", URL: "https://git.example.com:3000/code/"}
	for config, addresses := range map[Config]map[string]string{
		github: {
			"https://github.com/acme/widgets.git":         "acme/widgets",
			"https://ann:secret@GitHub.com/acme/w.js/":    "acme/w.js",
			"git@github.com:acme/.github.git":             "acme/.github",
			"ssh://git@github.com:22/acme/widgets":        "acme/widgets",
			"https://github.com.example.com/acme/widgets": "",
			"https://github.com/acme/widgets/tree":        "",
			"https://github.com/acme/..":                  "",
			"/home/ann/github.com/widgets":                "",
		},
		gitea: {
			"https://git.example.com:3000/code/acme/widgets.git": "acme/widgets",
			"git@git.example.com:acme/widgets.git":               "acme/widgets",
			"https://git.example.com:3001/code/acme/widgets.git": "",
			"https://git.example.com:3000/acme/widgets.git":      "",
		},
		{}: {"https://github.com/acme/widgets.git": ""},
	} {
		for address, want := range addresses {
			assert.Equal(t, want, config.RepoAt(address), address)
		}
	}

	repo, number := gitea.PullAt("https://git.example.com:3000/code/acme/widgets/pulls/12/files#top")
	assert.Equal(t, []any{"acme/widgets", 12}, []any{repo, number})
	for _, address := range []string{"https://github.com/acme/widgets/issues/12", "https://example.com/acme/widgets/pull/12", ""} {
		_, number := github.PullAt(address)
		assert.Zero(t, number, address)
	}
}

func TestMarkerCountsOnlyAtTheEnd(t *testing.T) {
	t.Parallel()
	marked := Mark("Fixed.\n", "0a1b")
	body, id := Unmark(marked + "\r\n")
	assert.Equal(t, []string{"Fixed.", "0a1b"}, []string{body, id})
	assert.True(t, ByBaton(Comment{Body: marked}))
	assert.False(t, ByBaton(Comment{Body: marked + "\n\nNo, it is not."}))
	assert.False(t, ByBaton(Comment{Body: "No.\n\n> Fixed.\n> <!-- baton:0a1b -->"}))
}
