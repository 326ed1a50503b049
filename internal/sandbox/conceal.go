package sandbox

import (
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/samber/lo"

	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/toolchain"
)

// This file says what is hidden from every program.

var (
	otherHomes = []string{"/home", "/root", "/mnt/c/Users"}
	// inVariables name credentials, and sockets that act for the user, which need not be in a home.
	inVariables = []string{
		"XDG_RUNTIME_DIR", "SSH_AUTH_SOCK", "GNUPGHOME", "XAUTHORITY", "NETRC", "DOCKER_HOST", "CONTAINER_HOST", "DOCKER_CONFIG", "DOCKER_CERT_PATH",
		"DBUS_SESSION_BUS_ADDRESS", "KUBECONFIG", "GH_CONFIG_DIR", "GLAB_CONFIG_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME",
		"AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE",
		"GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR", "AZURE_FEDERATED_TOKEN_FILE",
	}
	inSystem = []string{"/etc/shadow", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private", "/var/lib/incus", "/var/lib/lxd", "/var/snap/lxd"}
)

// pathsIn finds the paths in a list such as a:b, or an address such as unix:path=a,guid=b.
var pathsIn = regexp.MustCompile(`(?:^|:|=)(/[^:,;]*)`)

// conceal hides the homes, the temporary directories and the credentials that are in neither.
func (v *view) conceal(environ []string, shown []string) {
	v.add(temporary, "/tmp", "/var/tmp", "/run", "/var/run", process.Getenv(environ, "TMPDIR"))
	v.add(away, otherHomes...)
	if account, err := user.Current(); err == nil && usersOwn(account.HomeDir) {
		v.add(away, account.HomeDir) // where ssh looks, whatever HOME says
	}
	v.add(homely, toolchain.Homes(environ)...)
	v.concealDotfiles(slices.ContainsFunc(shown, func(path string) bool { return path != "" && realPath(path) == v.home }))

	v.add(hidden, inSystem...)
	v.add(hidden, namedCredentials(environ)...)
}

func namedCredentials(environ []string) (paths []string) {
	for _, name := range inVariables {
		for _, match := range pathsIn.FindAllStringSubmatch(process.Getenv(environ, name), -1) {
			paths = append(paths, match[1])
		}
	}
	return paths
}

// concealDotfiles hides those that lead out of the home, or all of them, for a home that is shown.
func (v *view) concealDotfiles(all bool) {
	entries, _ := os.ReadDir(v.home)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") || !all && entry.Type() != os.ModeSymlink {
			continue
		}
		if path := realPath(filepath.Join(v.home, entry.Name())); usersOwn(path) && (all || !v.concealed(path) && !v.isTainted(path)) {
			v.add(lo.Ternary(isDir(path) && !all, homely, away), path)
		}
	}
}

// usersOwn reports whether a path belongs to the worker's account, and not to the system.
func usersOwn(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Getuid() && !toolchain.InSystem(path)
}
