package telemetry

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"

	"github.com/baton/baton/api"
	"github.com/baton/baton/worker/config"
)

func TestSecretsAreKnownByTheirShape(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"clone https://bot:p@ss@git.test/a.git: denied":                     "clone https://[redacted]@git.test/a.git: denied",
		"open s3://b?region=eu&secret_key=abc&X-Amz-Signature=def now":      "open s3://b?region=eu&secret_key=[redacted]&X-Amz-Signature=[redacted] now",
		"the link is http://127.0.0.1:8233/?token=abc":                      "the link is http://127.0.0.1:8233/?token=[redacted]",
		"Authorization: Bearer abcdefgh.ijk, sent":                          "Authorization: Bearer [redacted], sent",
		"a -----BEGIN PRIVATE KEY-----\nMIG\n-----END PRIVATE KEY----- b":   "a [redacted] b",
		"cut short: -----BEGIN EC PRIVATE KEY-----\nMIG":                    "cut short: [redacted]",
		"with ghs_" + strings.Repeat("x", 36):                               "with [redacted]",
		"t=" + strings.Repeat("A7", 13) + "." + strings.Repeat("0f", 16):    "t=[redacted]",
		"git@host:acme/a.git, https://host/a@b and a task-with-a-long-name": "git@host:acme/a.git, https://host/a@b and a task-with-a-long-name",
	} {
		require.Equal(t, want, new(secrets).hide(text))
	}
}

func TestLogLeavesOutSecretsWhereverTheyAre(t *testing.T) {
	const quoted = `planted"with\escapes`
	var s config.Settings
	s.Worker.LogFormat, s.PassEnv, s.Forge.TokenEnv = "json", []string{"PLAIN"}, "FORGE"
	s.Forge.TokenFile = filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(s.Forge.TokenFile, []byte("planted-file\r\n"), 0o600))
	t.Setenv("SOME_API_KEY", quoted)
	t.Setenv("PLAIN", "planted-passed")
	t.Setenv("FORGE", "planted-forge")
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "a=b,x-team=planted%20header")
	t.Setenv("OTEL_SDK_DISABLED", "true")
	var out strings.Builder
	tel := New(t.Context(), &out, s)
	tel.Conceal("planted-role", "planted-role-longer", "reviewer", "yes")

	tel.Logger.With("with", "planted-file").Warn("yes, "+quoted,
		"Error", errors.New("planted-passed"), "list", []string{"planted-forge", "planted header"}, "role_env", "planted-role-longer",
		"final", fmt.Errorf("step: %w", temporal.NewNonRetryableApplicationError("unknown words", "bad-file", nil)),
		"WorkflowID", "fix.1-reviewer", "wf-id", api.ControlID, "turn", 2)

	var line map[string]any
	require.NoError(t, json.Unmarshal([]byte(out.String()), &line))
	delete(line, "time")
	require.Equal(t, map[string]any{
		"level": "WARN", "msg": "yes, [redacted]", "with": redacted, "error": redacted, "list": "[[redacted] [redacted]]", "role_env": redacted,
		"final": "bad-file", "task": "fix.1-reviewer", "workflow": api.ControlID, "turn": 2.0,
	}, line)
}

func TestLabelsAreBounded(t *testing.T) {
	t.Parallel()
	tel := &Telemetry{secrets: new(secrets), metrics: newMetrics()}
	for i := range 3 * maxLabelValues {
		tel.Spent(api.Spec{}, fmt.Sprint(i, "\xff", strings.Repeat("é", 1000)), api.Usage{Cost: api.Dollar, Tokens: -1})
	}
	families, err := tel.metrics.registry.Gather()
	require.NoError(t, err)
	require.Equal(t, "baton_spend_usd_total", families[0].GetName())
	require.Len(t, families[0].GetMetric(), maxLabelValues+1)
	total := 0.0
	for _, m := range families[0].GetMetric() {
		total += m.GetCounter().GetValue()
		require.Less(t, len(m.String()), 5*maxLabelBytes)
	}
	require.EqualValues(t, 3*maxLabelValues, total, "nothing is dropped")
}

func TestTracesAreOffUnlessAskedFor(t *testing.T) {
	t.Parallel()
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://collector "
	for environ, want := range map[string]string{
		"":                                     "",
		"OTEL_SERVICE_NAME=x":                  "",
		endpoint + "OTEL_SDK_DISABLED=TRUE":    "",
		endpoint + "OTEL_TRACES_EXPORTER=none": "",
		endpoint:                               overHTTP,
		"OTEL_TRACES_EXPORTER=otlp":            overHTTP,
		endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=http/json OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=grpc": overGRPC,
		endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=http/json":                                         "error",
		"OTEL_TRACES_EXPORTER=zipkin":                                                              "error",
	} {
		env := map[string]string{}
		for entry := range strings.FieldsSeq(environ) {
			name, value, _ := strings.Cut(entry, "=")
			env[name] = value
		}
		got, err := protocolOf(func(name string) string { return env[name] })
		if err != nil {
			got += "error"
		}
		require.Equal(t, want, got, environ)
	}
}
