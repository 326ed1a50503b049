package api

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

var (
	notSlug = regexp.MustCompile(`[^a-z0-9]`)
	notSafe = regexp.MustCompile(`[^a-z0-9_-]+`)
)

// Slug is a role's name as it appears in a tool's name: lower case, with an
// underscore for every other character.
func Slug(name string) string { return notSlug.ReplaceAllString(strings.ToLower(name), "_") }

// ChildSuffix is what a task's child at index i adds to its parent's ID and
// branch, so that both show the tree: "k3x9qa.2-reviewer".
func ChildSuffix(i int, role string) string { return fmt.Sprintf(".%d-%.24s", i+1, Slug(role)) }

// SafeName turns any ID into a name that is safe as a file name and in a git
// ref. Different IDs get different names, also where case is ignored.
func SafeName(id string) string {
	const longest = 48
	name := strings.Trim(notSafe.ReplaceAllString(strings.ToLower(id), "-"), "-")
	if name == id && len(name) <= longest {
		return name
	}
	sum := sha256.Sum256([]byte(id))
	return strings.TrimPrefix(fmt.Sprintf("%.*s-%x", longest, name, sum[:4]), "-")
}
