package telemetry

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/baton/baton/worker/config"
)

const (
	redacted = "[redacted]"
	// minSecretBytes keeps a value such as "true" from blanking out ordinary words.
	minSecretBytes = 8
)

var (
	secretName = regexp.MustCompile(`(?i)KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|HEADERS|GRPC_META`)
	// A variable such as TEMPORAL_TLS_CLIENT_KEY_PATH only says where a secret is.
	placeName = regexp.MustCompile(`(?i)_(PATH|FILE|DIR|SOCK|ENV)$`)

	// secretShapes find a secret whose value is not known. The first group stays.
	secretShapes = []*regexp.Regexp{
		regexp.MustCompile(`(://)[^/\s]+(@)`),
		regexp.MustCompile(`(?i)([?&][\w.-]*(?:key|token|secret|password|credential|signature|sig)(?:_?id)?=)[^&\s"']+`),
		regexp.MustCompile(`(?i)(\bbearer |authorization: *(?:basic|token) )[\w.~+/=-]{8,}`),
		regexp.MustCompile(`(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|$)`),
		regexp.MustCompile(`()\b(?:gh[pousr]_|github_pat_|sk-)[\w-]{20,}`),
		regexp.MustCompile(`()[A-Z2-7]{26}\.[0-9a-f]{32}`), // a token of the tool server
	}
)

// secrets are the values that must not be logged.
type secrets struct {
	mu     sync.Mutex
	values []string // longest first, so that one inside another leaves no rest

	tokenFile string // the forge's token may be renewed there at any time
	read      time.Time
}

// secretsOf collects what the worker's environment and settings give it.
func secretsOf(settings config.Settings) *secrets {
	s := &secrets{tokenFile: settings.Forge.TokenFile}
	named := append(settings.KeyVariables(), settings.Forge.TokenEnv)
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if slices.Contains(named, name) || secretName.MatchString(name) && !placeName.MatchString(name) {
			s.add(value)
		}
		if strings.HasSuffix(name, "_HEADERS") {
			for header := range strings.SplitSeq(value, ",") {
				_, escaped, _ := strings.Cut(header, "=")
				plain, _ := url.PathUnescape(escaped)
				s.add(escaped, plain)
			}
		}
	}
	// A file that cannot be read is reported by whoever connects.
	profile, _ := envconfig.LoadClientConfigProfile(envconfig.LoadClientConfigProfileOptions{})
	s.add(profile.APIKey)
	return s
}

func (s *secrets) add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		s.insert(value)
	}
}

func (s *secrets) insert(value string) {
	value = strings.TrimSpace(value)
	i, known := slices.BinarySearchFunc(s.values, value, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	if !known && len(value) >= minSecretBytes {
		s.values = slices.Insert(s.values, i, value)
	}
}

// hide returns text without its secrets.
func (s *secrets) hide(text string) string {
	if len(text) < minSecretBytes {
		return text
	}
	s.mu.Lock()
	if s.tokenFile != "" && time.Since(s.read) > time.Second {
		token, _ := os.ReadFile(s.tokenFile) // The forge's client reports a missing one.
		s.insert(string(token))
		s.read = time.Now()
	}
	for _, value := range s.values {
		text = strings.ReplaceAll(text, value, redacted)
	}
	s.mu.Unlock()
	for _, shape := range secretShapes {
		text = shape.ReplaceAllString(text, "${1}"+redacted+"${2}")
	}
	return text
}
