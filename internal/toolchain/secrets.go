package toolchain

import (
	"io/fs"
	"regexp"
	"sync"
)

// lazy puts off the work of compiling, which every start of the program would pay for.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// secretKey matches the name of a setting whose value is a secret, or a way to get one.
const secretKey = `[\w.:/@-]*(?:token|secret|pass(?:word|wd|phrase)?|auth(?:ident|orization)?|[\w-]key|credentials?|extraheader|helper)`

var secretOption = lazy(`(?i)` + secretKey + `=`)

// erasures take the secrets out of INI, TOML, YAML, JSON and XML, and leave each well-formed.
var erasures = []struct {
	pattern func() *regexp.Regexp
	with    string
}{
	{lazy(`(?i)(https?://)[^/\s"']*@`), "$1"},
	{lazy(`(?i)(://[^/\s"':@]*):[^/\s"']*@`), "$1@"},
	{lazy(`(?i)(https?://[^/\s]+)/t/[\w-]{16,}`), "$1"},
	{lazy(`(?i)(` + secretKey + `(?:["']?[ \t]*[=:]|"[ \t]|"\s+value=)[ \t]*)(?:"""(?s:.*?)"""|"(?:\\.|[^"\\\n])*"|'[^'\n]*')`), `$1""`},
	{lazy(`(?im)(^\x{feff}?|\])[ \t#;]*(?:export )?(?:` + secretKey + `|key)[ \t]*=(?:.*\\\r?\n)*.*`), "$1"},
	{lazy(`(?im)^(\x{feff}?[ \t#-]*` + secretKey + `:[ \t]+)(?:[|>][-+]?(?:\r?\n[ \t]+[^\s:]+)+|[^\s"{\[][^\r\n]*)`), `$1""`},
	{lazy(`(?im)^([ \t]*_auth\w*[ \t]+)[^\s=][^\r\n]*`), `$1""`},
	{lazy(`(?i)(<` + secretKey + `>)(?:<!\[CDATA\[(?s:.*?)\]\]>|[^<]*)`), "$1"},
	{lazy(`(?is)<httpHeaders>.*?</httpHeaders>`), ""},
}

// withoutSecrets returns a file of settings less its tokens, passwords and keys.
func withoutSecrets(text []byte) []byte {
	for _, e := range erasures {
		text = e.pattern().ReplaceAll(text, []byte(e.with))
	}
	return text
}

var (
	secretDir  = lazy(`(?i)^(\.?(credentials|secrets|keystores)|\.(ssh|gnupg|aws))$`)
	secretFile = lazy(`(?i)^\.?(credentials?|secrets?|tokens?|auth|passwords?|netrc|pgpass|pypirc|git-credentials|envrc)([._-].*)?$|^\.env|^id_[a-z\d]+$|(\.(env|key|p12|pfx)|key\.pem|[._-](token|secret|credentials))$`)
	codeFile   = lazy(`\.(py|[cm]?js|ts|rb|go|h|so|jar)$`)
	// settingsFile matches those that may have a secret among other things.
	settingsFile = lazy(`(?i)^(config|\..*rc|npmrc|.*(config|settings).*\.(json|xml))$|\.(ya?ml|toml|ini|conf|cfg|properties)$`)
)

// isSecret reports whether a file is there only to hold secrets, to judge by its name.
func isSecret(entry fs.DirEntry) bool {
	if entry.IsDir() {
		return secretDir().MatchString(entry.Name())
	}
	if !secretFile().MatchString(entry.Name()) || codeFile().MatchString(entry.Name()) {
		return false
	}
	info, err := entry.Info()
	return err == nil && info.Mode()&0o111 == 0
}
