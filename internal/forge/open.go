package forge

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/baton/baton/api"
)

// Open returns the forge that c describes, and reads its token from environ. It
// calls nothing.
func Open(c Config, environ []string) (*Client, error) {
	isApp := c.AppID != 0 || c.PrivateKeyFile != ""
	switch {
	case c == Config{}:
		return nil, api.Errorf(api.CodeNoForge, "no forge is set up; add `forge` to the home's config.yaml")
	case c.Kind != "github" && c.Kind != "gitea" && c.Kind != "forgejo":
		return nil, badSetting("forge.kind is %q, and must be github, gitea or forgejo", c.Kind)
	case c.Kind != "github" && c.URL == "":
		return nil, badSetting("forge.url is missing, and %s has no default", c.Kind)
	case c.Kind != "github" && isApp:
		return nil, badSetting("forge.app_id and forge.private_key_file are for GitHub, and %s needs a token", c.Kind)
	case isApp && (c.AppID <= 0 || c.PrivateKeyFile == ""):
		return nil, badSetting("a GitHub App needs both forge.app_id and forge.private_key_file")
	case isApp && c.TokenEnv+c.TokenFile != "", c.TokenEnv != "" && c.TokenFile != "":
		return nil, badSetting("forge takes only one of token_env, token_file and app_id")
	case c.DefaultOrganization != "" && checkOwner(c.DefaultOrganization) != nil:
		return nil, badSetting("forge.default_organization is %q, which is not the name of an organization", c.DefaultOrganization)
	}
	site, err := url.Parse(strings.TrimRight(cmp.Or(c.URL, "https://github.com"), "/"))
	if err != nil || site.Scheme != "http" && site.Scheme != "https" || site.Host == "" || site.User != nil || site.RawQuery+site.Fragment != "" {
		// It is not quoted, since it may hold a password.
		return nil, badSetting("forge.url must be an address with no password or query, such as https://git.example.com")
	}

	var login credentials
	limits := newLimits(c.Kind == "github")
	switch {
	case isApp:
		login, err = newApp(c.AppID, c.PrivateKeyFile, githubAPI(site), limits)
	case c.TokenFile != "":
		login = tokenFile(c.TokenFile)
	default:
		login, err = readVariable(c, environ)
	}
	if err != nil {
		return nil, err
	}
	f := &Client{site: site, login: login}
	wire := &transport{login: login, limits: limits}
	if c.Kind != "github" {
		f.dialect = &giteaDialect{site: site.String(), wire: wire}
	} else if f.dialect, err = newGitHub(githubAPI(site), wire); err != nil {
		return nil, badSetting("forge.url: %v", err)
	}
	return f, nil
}

func badSetting(format string, args ...any) error {
	return api.Errorf(api.CodeNoForge, format+"; mend the home's config.yaml and restart the worker", args...)
}

// githubAPI returns the root of the REST API that goes with a site.
func githubAPI(site *url.URL) string {
	host := strings.TrimPrefix(strings.ToLower(site.Host), "www.")
	if host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		return "https://api." + host + "/"
	}
	return site.String() + "/api/v3/"
}
