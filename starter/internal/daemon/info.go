// Package daemon finds, starts and stops a home's engine: the one process that
// holds a worker and, unless a cluster is configured, an embedded Temporal
// server. Both are injected, so the package imports neither.
package daemon

import (
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
)

// Info describes an engine. For a cluster that this home runs no worker for,
// only Address, Namespace and Cluster are set.
type Info struct {
	PID       int    `json:"pid"`
	Address   string `json:"address"`
	Namespace string `json:"namespace"`
	// UI is the Web UI's address. It holds no secret.
	UI      string    `json:"ui"`
	Cluster bool      `json:"cluster"` // the server is not embedded
	Build   string    `json:"build,omitempty"`
	Started time.Time `json:"started,omitzero"`
	// Fingerprint identifies the key that an embedded server started with.
	Fingerprint string `json:"fingerprint,omitempty"`
	// An engine keeps the environment that it started with. Keys has the names
	// of its [KeyNames], never their values, and Path its PATH.
	Keys []string `json:"keys,omitempty"`
	Path string   `json:"path,omitempty"`
}

// TraceURL returns a task's page in the Web UI, or "" when no UI is known.
func (i Info) TraceURL(taskID string) string {
	u, err := url.Parse(i.UI)
	if i.UI == "" || err != nil {
		return ""
	}
	u.Path = "/namespaces/" + i.Namespace + "/workflows/" + taskID
	u.RawPath = "/namespaces/" + url.PathEscape(i.Namespace) + "/workflows/" + url.PathEscape(taskID)
	return u.String()
}

// KeyNames returns, sorted, the names of the variables in environ that agents
// take credentials from. passEnv has the patterns that the settings add.
func KeyNames(environ, passEnv []string) []string {
	var names []string
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		isKey := slices.ContainsFunc(slices.Concat(modelKeys, passEnv), func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches
		})
		if isKey && value != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

var modelKeys = []string{"ANTHROPIC_*", "CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_*", "CODEX_API_KEY", "GEMINI_API_KEY"}
