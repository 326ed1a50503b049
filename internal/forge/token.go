package forge

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/api"
)

// credentials are a source of tokens.
type credentials interface {
	// token returns one for the subject of ctx.
	token(ctx context.Context) (string, error)
	// forget drops what is remembered, since the forge did not take a token.
	forget()
	// remedy says what to do about a token that is expired or too weak.
	remedy() string
}

var (
	oneWord     = regexp.MustCompile(`^[!-~]+$`)
	looksSecret = regexp.MustCompile(`^(gh[pousr]_|github_pat_|[0-9a-f]{40}$)`)
)

// variable is a token from the worker's environment.
type variable struct{ name, value string }

func readVariable(c Config, environ []string) (credentials, error) {
	names := []string{"GITEA_TOKEN"}
	switch {
	case looksSecret.MatchString(c.TokenEnv):
		return nil, badSetting("forge.token_env holds a token, and must be the name of a variable")
	case c.TokenEnv != "":
		names = []string{c.TokenEnv}
	case c.Kind == "github":
		names = []string{"GITHUB_TOKEN", "GH_TOKEN"}
	}
	for _, name := range names {
		for _, entry := range slices.Backward(environ) {
			value, ok := strings.CutPrefix(entry, name+"=")
			if value = strings.TrimSpace(value); ok && oneWord.MatchString(value) {
				return variable{name, value}, nil
			}
		}
	}
	return nil, api.Errorf(api.CodeForgeAuth, "the worker's environment has no token for the forge in %s; set it and restart the worker, or use forge.token_file", strings.Join(names, " or "))
}

func (v variable) token(context.Context) (string, error) { return v.value, nil }
func (variable) forget()                                 {}
func (v variable) remedy() string {
	return "put a valid token with the needed scopes in " + v.name + " and restart the worker"
}

// tokenFile is read for each request, so that a renewed token needs no restart.
type tokenFile string

func (f tokenFile) token(context.Context) (string, error) {
	text, err := os.ReadFile(string(f))
	if err != nil {
		return "", api.Errorf(api.CodeForgeAuth, "cannot read forge.token_file: %v; put the forge's token there", err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
	if !oneWord.MatchString(token) {
		return "", api.Errorf(api.CodeForgeAuth, "%s must hold the forge's token and nothing else", f)
	}
	return token, nil
}

func (tokenFile) forget() {}
func (f tokenFile) remedy() string {
	return "put a valid token with the needed scopes in " + string(f)
}
