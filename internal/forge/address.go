package forge

import (
	"cmp"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/baton/baton/api"
)

var (
	scpLike  = regexp.MustCompile(`^([^/:]+):/?([^/].*)$`)
	pullPage = regexp.MustCompile(`^(.*)/pulls?/([0-9]{1,9})(/[a-z]*)?$`)
)

// RepoAt returns the repository that a git remote's address names, or "" if that
// is not on this forge.
func (c Config) RepoAt(address string) string {
	site, siteErr := url.Parse(cmp.Or(c.URL, "https://github.com"))
	if !strings.Contains(address, "://") {
		address = scpLike.ReplaceAllString(address, "ssh://$1/$2")
	}
	u, err := url.Parse(address)
	if c.Kind == "" || siteErr != nil || err != nil || !strings.EqualFold(u.Hostname(), site.Hostname()) {
		return ""
	}
	path, below := strings.CutPrefix(u.Path, strings.TrimSuffix(site.Path, "/")+"/")
	// SSH has a port of its own, and knows nothing of the path that the pages are under.
	if u.Scheme != "ssh" && (!below || u.Port() != site.Port()) {
		return ""
	}
	if name := strings.TrimSuffix(strings.Trim(path, "/"), ".git"); api.IsRepo(name) {
		return name
	}
	return ""
}

// PullAt returns the pull request that has this address. The number is zero if it
// is not one of this forge.
func (c Config) PullAt(address string) (repo string, number int) {
	address, _, _ = strings.Cut(address, "#")
	found := pullPage.FindStringSubmatch(address)
	if found == nil {
		return "", 0
	}
	if repo = c.RepoAt(found[1]); repo != "" {
		number, _ = strconv.Atoi(found[2]) // The pattern admits only what fits.
	}
	return repo, number
}
