package sandbox

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/baton/baton/internal/process"
)

// Where programs keep credentials, and sockets that act for the user.
var (
	inHome = []string{
		".ssh", ".gnupg", ".netrc", ".git-credentials", ".git-credential-cache", ".cache/git/credential",
		".aws", ".azure", ".oci", ".kube", ".boto", ".s3cfg", ".gsutil", ".vault-token", ".terraformrc", ".terraform.d/credentials.tfrc.json",
		".pulumi/credentials.json", ".fly/config.yml", ".docker", ".colima", ".lima", ".tea",
		".npmrc", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".pgpass", ".my.cnf",
		".password-store", ".1password", ".local/share/keyrings", ".local/share/kwalletd", ".pki", ".mozilla", ".Xauthority",
		".bash_history", ".zsh_history", ".local/share/fish/fish_history",
		// Agents' logins and conversations. A program gets its own back through [Paths].
		".claude", ".claude.json", ".codex", ".gemini", ".copilot", ".cursor", ".qwen", ".local/share/opencode",
		".local/share/baton",
	}
	inConfig = []string{
		"gh", "hub", "glab-cli", "tea", "git/credentials", "github-copilot", "gcloud", "doctl", "hcloud", "rclone", "op", "sops",
		"containers/auth.json", "temporalio", "tcld", "baton", "anthropic", "google-chrome", "chromium", "BraveSoftware",
	}
	inVariables = []string{
		"XDG_RUNTIME_DIR", "SSH_AUTH_SOCK", "GNUPGHOME", "XAUTHORITY", "NETRC", "DOCKER_HOST", "CONTAINER_HOST", "DOCKER_CONFIG", "DOCKER_CERT_PATH",
		"DBUS_SESSION_BUS_ADDRESS", "KUBECONFIG", "GH_CONFIG_DIR", "GLAB_CONFIG_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME",
		"AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE",
		"GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR", "AZURE_FEDERATED_TOKEN_FILE",
	}
	inSystem = []string{"/etc/shadow", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private", "/var/lib/incus", "/var/lib/lxd", "/var/snap/lxd"}
)

// systemPaths are what some systems keep in /run, and every program needs.
var systemPaths = []string{"/etc/resolv.conf", "/run/current-system", "/run/opengl-driver"}

// pathsIn finds the paths in a list such as a:b, or an address such as unix:path=a,guid=b.
var pathsIn = regexp.MustCompile(`(?:^|:|=)(/[^:,;]*)`)

// credentials lists what is hidden from every program.
func credentials(environ []string) []string {
	paths := append([]string{}, inSystem...)
	under := func(dir string, names []string) {
		for _, name := range names {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	homes := []string{process.Getenv(environ, "HOME")}
	if account, err := user.Current(); err == nil && account.HomeDir != homes[0] {
		homes = append(homes, account.HomeDir) // where ssh looks, whatever HOME says
	}
	for _, home := range homes {
		under(home, inHome)
		under(filepath.Join(home, ".config"), inConfig)
	}
	under(process.Getenv(environ, "XDG_CONFIG_HOME"), inConfig)
	under(process.Getenv(environ, "XDG_DATA_HOME"), []string{"baton", "keyrings", "opencode"})
	for _, name := range inVariables {
		for _, match := range pathsIn.FindAllStringSubmatch(process.Getenv(environ, name), -1) {
			paths = append(paths, match[1])
		}
	}
	return paths
}

// needs lists what an environment points its programs at.
func needs(env []string) (paths []string) {
	for _, name := range []string{"HOME", "PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"} {
		for _, path := range filepath.SplitList(process.Getenv(env, name)) {
			paths = append(paths, path, nodeModules(path))
		}
	}
	return paths
}

// installation lists what a program needs of the place where it is installed.
func installation(program string) []string {
	resolved, _ := resolve(program)
	return []string{program, nodeModules(resolved)}
}

// nodeModules returns the outermost such directory that holds path, or "".
func nodeModules(path string) string {
	if before, _, found := strings.Cut(path, "/node_modules/"); found {
		return before + "/node_modules"
	}
	return ""
}

func userGitConfigs(environ []string) []string {
	home := process.Getenv(environ, "HOME")
	return []string{
		"/etc/gitconfig", filepath.Join(home, ".gitconfig"), filepath.Join(home, ".config/git/config"),
		filepath.Join(process.Getenv(environ, "XDG_CONFIG_HOME"), "git/config"), process.Getenv(environ, "GIT_CONFIG_GLOBAL"),
	}
}

var (
	userInURL = regexp.MustCompile(`(?i)(https?://)[^/\s]*@`)
	secretKey = regexp.MustCompile(`(?im)(^|\])[ \t]*(extraheader|helper|[\w-]*(token|pass|password|secret))[ \t]*=(.*\\\r?\n)*.*`)
)

// withoutCredentials returns a git configuration file less the secrets in it.
func withoutCredentials(path string) (clean []byte, changed bool) {
	if !filepath.IsAbs(path) {
		return nil, false
	}
	text, _ := os.ReadFile(path) // What the worker cannot read, the program cannot either.
	clean = secretKey.ReplaceAll(userInURL.ReplaceAll(text, []byte("$1")), []byte("$1"))
	return clean, len(clean) != len(text)
}

// standIn returns a file with the content, to mount over another.
func (s *Sandbox) standIn(content []byte) (string, error) {
	path := filepath.Join(s.Dir, fmt.Sprintf("%x", sha256.Sum256(content)))
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	err := os.MkdirAll(s.Dir, 0o700)
	if err == nil {
		err = renameio.WriteFile(path, content, 0o400)
	}
	if err != nil {
		return "", fmt.Errorf("prepare the sandbox: %w", err)
	}
	return path, nil
}
