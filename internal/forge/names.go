package forge

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/baton/baton/api"
)

var (
	ownerName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\w[\w.-]{0,99}$`)
	})
	shortName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[\w.-]{1,100}$`)
	})
	commitID = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	})
	// What git check-ref-format refuses. A colon would also name another owner.
	notInBranch = regexp.MustCompile(`^$|^[-./]|[\x00-\x20\x7f~^:?*[\\]|\.\.|@\{|/[./]|\.lock(/|$)|[./]$`)
)

// repoID is a repository's name, safe to put in a URL.
type repoID struct{ owner, name string }

func (r repoID) String() string { return r.owner + "/" + r.name }

func parseRepo(full string) (repoID, error) {
	owner, name, _ := strings.Cut(full, "/")
	if checkOwner(owner) != nil || !shortName().MatchString(name) || dotted(name) {
		return repoID{}, badName(full, "a repository, such as acme/widgets")
	}
	return repoID{owner, name}, nil
}

// dotted reports whether a name could be taken for a step along a URL's path.
func dotted(name string) bool { return name == "." || strings.Contains(name, "..") }

func checkOwner(name string) error {
	if !ownerName().MatchString(name) || dotted(name) {
		return badName(name, "a user or an organization")
	}
	return nil
}

func checkBranch(name string) error {
	if notInBranch.MatchString(name) {
		return badName(name, "a branch")
	}
	return nil
}

func checkCommit(id string) error {
	if !commitID().MatchString(id) {
		return badName(id, "a commit, by its whole ID")
	}
	return nil
}

func checkLabels(names ...string) error {
	for _, name := range names {
		// Both forges split a filter at commas.
		if strings.Trim(name, ". ") == "" || strings.Contains(name, ",") || strings.ContainsFunc(name, unicode.IsControl) {
			return badName(name, "a label, which is a line of text with no comma")
		}
	}
	return nil
}

func badName(name, kind string) error {
	return api.Errorf(api.CodeForgeRefused, "%.120q does not name %s", name, kind)
}
