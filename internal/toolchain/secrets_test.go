package toolchain

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSettingsLoseOnlyTheirSecrets(t *testing.T) {
	t.Parallel()
	for name, c := range map[string][2]string{
		"npm":          {"//r.invalid:4873/:_authToken=X\n_auth = \"X\"\n; _password=X\nkey=X\ninit-author-name=Ann\n", "\n\n\n\ninit-author-name=Ann\n"},
		"Yarn":         {"npmScopes:\n  a:\n    npmAuthToken: X\n    npmAuthIdent: 'X:X'\n    npmAlwaysAuth2: true\n", "npmScopes:\n  a:\n    npmAuthToken: \"\"\n    npmAuthIdent: \"\"\n    npmAlwaysAuth2: true\n"},
		"old Yarn":     {"\"//r.invalid/:_authToken\" \"X\"\n_auth X\n", "\"//r.invalid/:_authToken\" \"\"\n_auth \"\"\n"},
		"folded YAML":  {"access_token: >-\n  X\n  X\nname: a\n", "access_token: \"\"\nname: a\n"},
		"pip":          {"[global]\nindex-url = https://a:X@X@r.invalid/simple\n", "[global]\nindex-url = https://r.invalid/simple\n"},
		"Go":           {"GOPROXY=https://r.invalid,https://X@s.invalid\nGOAUTH=X\n", "GOPROXY=https://r.invalid,https://s.invalid\n\n"},
		"TOML":         {"[a]\ntoken = \"\"\"\nX\"\"\"\nb = { url = \"u\", Token = \"X\" }\nDB = 'postgres://a:X@h'\n", "[a]\n\nb = { url = \"u\", Token = \"\" }\nDB = 'postgres://a@h'\n"},
		"JSON":         {`{"auths": {"r": {"auth": "X\"X"}}, "author": "Ann"}`, `{"auths": {"r": {"auth": ""}}, "author": "Ann"}`},
		"Maven":        {"<id>a</id><password>X</password><httpHeaders>\n<value>X</value></httpHeaders>\n", "<id>a</id><password></password>\n"},
		"NuGet":        {`<add key="ClearTextPassword" value="X" /><add key="a" value="b" />`, `<add key="ClearTextPassword" value="" /><add key="a" value="b" />`},
		"conda":        {"channels:\n  - https://r.invalid/t/XX-XXXXXXXX-XXXX-XXXX/a\n", "channels:\n  - https://r.invalid/a\n"},
		"git":          {"[http] extraHeader = X \\\n X\n[url \"ssh://git@h/\"]\n\tinsteadOf = h:\n", "[http]\n[url \"ssh://git@h/\"]\n\tinsteadOf = h:\n"},
		"a first line": {"_authToken=X\nfund=false\n", "\nfund=false\n"},
	} {
		assert.Equal(t, c[1], string(withoutSecrets([]byte(c[0]))), name)
		saved := "\ufeff" + strings.ReplaceAll(c[0], "\n", "\r\n")
		assert.Equal(t, c[1], strings.NewReplacer("\r", "", "\ufeff", "").Replace(string(withoutSecrets([]byte(saved)))), name+", with CRLF and a BOM")
	}
}

func TestVariables(t *testing.T) {
	t.Parallel()
	assert.Equal(t,
		[]string{"GOFLAGS=-tags=a", "GOPROXY=https://r.invalid", "npm_config_registry=https://r.invalid", "JAVA_HOME=/a", "XDG_CONFIG_HOME=/b"},
		Variables([]string{
			"GOFLAGS=-tags=a", "GOPROXY=https://a:X@r.invalid", "npm_config_registry=https://r.invalid", "JAVA_HOME=/a", "XDG_CONFIG_HOME=/b",
			"npm_config_//r.invalid/:_authToken=X", "CARGO_REGISTRY_TOKEN=X", "POETRY_PYPI_TOKEN_A=X", "UV_INDEX_A_PASSWORD=X", "YARN_NPM_AUTH_IDENT=X",
			"MAVEN_OPTS=-Da.password=X", "GOOGLE_API_KEY=X", "OTHER=X", "VIRTUAL_ENV=/a",
		}))
}
