package agent

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/policy/hosts"
)

// providerVariable matches the names of variables that say where a model is served.
var providerVariable = regexp.MustCompile(`_(BASE_URL|API_BASE|API_URL|ENDPOINT)$|^(AWS_ENDPOINT_URL|OLLAMA_HOST)`)

// providers has the host that a key is for, whatever program is given it.
var providers = map[string]string{
	"ANTHROPIC_API_KEY": "api.anthropic.com", "OPENAI_API_KEY": "api.openai.com", "GEMINI_API_KEY": "generativelanguage.googleapis.com",
	"OPENROUTER_API_KEY": "openrouter.ai", "MISTRAL_API_KEY": "api.mistral.ai", "DEEPSEEK_API_KEY": "api.deepseek.com",
	"GROQ_API_KEY": "api.groq.com", "XAI_API_KEY": "api.x.ai",
}

// Hosts returns what a turn's agent must reach to work at all: Baton's tools, its model's provider and its MCP servers.
func Hosts(b Backend, turn Turn) hosts.List {
	addresses := []string{turn.ToolsURL}
	for _, server := range turn.Role.MCPServers {
		addresses = append(addresses, ExpandVariables(server.URL, turn.Env))
	}
	for _, entry := range turn.Env {
		if name, value, _ := strings.Cut(entry, "="); providerVariable.MatchString(name) {
			addresses = append(addresses, value)
		} else if value != "" {
			addresses = append(addresses, providers[name])
		}
	}
	if c, _ := configurableOf(b); c != nil {
		addresses = append(addresses, c.calls(turn)...)
	}
	return lo.FilterMap(addresses, func(address string, _ int) (hosts.Rule, bool) {
		if rule, ok := hosts.Parse(address); ok {
			return rule, !rule.Wild()
		}
		return hosts.OfURL(address)
	})
}

// vertex returns Google Cloud's hosts for its models and its logins.
func vertex(regions ...string) []string {
	names := []string{"aiplatform", "oauth2", "sts", "iamcredentials"}
	for _, region := range lo.Compact(regions) {
		names = append(names, region+"-aiplatform", "aiplatform."+region+".rep")
	}
	return lo.Map(names, func(name string, _ int) string { return name + ".googleapis.com" })
}

// bedrock returns AWS's hosts for its models and its logins.
func bedrock(env []string) (names []string) {
	regions := []string{cmp.Or(process.Getenv(env, "AWS_REGION"), process.Getenv(env, "AWS_DEFAULT_REGION"), "us-east-1"), process.Getenv(env, "ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION")}
	for _, region := range lo.Compact(regions) {
		for _, service := range []string{"bedrock", "bedrock-runtime", "sts", "oidc", "portal.sso"} {
			names = append(names, service+"."+region+".amazonaws.com")
		}
		names = append(names, "bedrock-mantle."+region+".api.aws", "aws-external-anthropic."+region+".api.aws")
	}
	return append(names, "sts.amazonaws.com")
}

func (claude) calls(turn Turn) []string {
	on := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return usesCloud(turn.Env, name) })
	}
	names := []string{"api.anthropic.com", "platform.claude.com", "console.anthropic.com", "claude.ai"}
	if on("BEDROCK", "MANTLE", "ANTHROPIC_AWS") {
		names = append(names, bedrock(turn.Env)...)
	}
	if on("VERTEX", "ANTHROPIC_GOOGLE_CLOUD") {
		names = append(names, vertex(lo.FilterMap(append([]string{"CLOUD_ML_REGION=us-east5"}, turn.Env...), func(entry string, _ int) (string, bool) {
			name, value, _ := strings.Cut(entry, "=")
			return value, name == "CLOUD_ML_REGION" || strings.HasPrefix(name, "VERTEX_REGION_")
		})...)...)
	}
	if on("FOUNDRY") {
		names = append(names, process.Getenv(turn.Env, "ANTHROPIC_FOUNDRY_RESOURCE")+".services.ai.azure.com",
			cmp.Or(process.Getenv(turn.Env, "AZURE_AUTHORITY_HOST"), "login.microsoftonline.com"))
	}
	return names
}

func (codex) calls(turn Turn) []string {
	settings := turn.Setup.login.settings
	provider := field[string](settings, "model_provider")
	names := []string{
		"api.openai.com", "auth.openai.com", "chatgpt.com", field[string](settings, "openai_base_url"), field[string](settings, "chatgpt_base_url"),
		field[string](field[object](field[object](settings, "model_providers"), provider), "base_url"),
		process.Getenv(turn.Env, "CODEX_REFRESH_TOKEN_URL_OVERRIDE"),
	}
	if port, local := map[string]string{"ollama": "11434", "lmstudio": "1234"}[provider]; local {
		names = append(names, hosts.Local+":"+cmp.Or(process.Getenv(turn.Env, "CODEX_OSS_PORT"), port))
	}
	if strings.HasPrefix(provider, "amazon-bedrock") {
		names = append(names, bedrock(turn.Env)...)
	}
	return names
}

func (gemini) calls(turn Turn) []string {
	return append(vertex(process.Getenv(turn.Env, "GOOGLE_CLOUD_LOCATION")), "generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "www.googleapis.com")
}
