package e2e

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/api"
)

// A collector receives spans by both of OTLP's protocols.
type collector struct {
	otlp.UnimplementedTraceServiceServer
	httpURL, grpcURL string

	mu    sync.Mutex
	spans []*tracepb.Span
}

func newCollector(t *testing.T) *collector {
	t.Helper()
	c := &collector{}
	web := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var req otlp.ExportTraceServiceRequest
		body, _ := io.ReadAll(r.Body)
		assert.NoError(t, proto.Unmarshal(body, &req))
		_, _ = c.Export(r.Context(), &req)
	}))
	t.Cleanup(web.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	rpc := grpc.NewServer()
	otlp.RegisterTraceServiceServer(rpc, c)
	go rpc.Serve(listener) //nolint:errcheck // It returns when Stop is called.
	t.Cleanup(rpc.Stop)
	c.httpURL, c.grpcURL = web.URL, "http://"+listener.Addr().String()
	return c
}

func (c *collector) Export(_ context.Context, req *otlp.ExportTraceServiceRequest) (*otlp.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range req.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			c.spans = append(c.spans, scope.GetSpans()...)
		}
	}
	return &otlp.ExportTraceServiceResponse{}, nil
}

func (c *collector) received() []*tracepb.Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.spans)
}

// trace makes the world's next engine send its spans only as it exits.
func (w *world) trace(protocol, url string) {
	w.setenv("OTEL_TRACES_EXPORTER=otlp", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL="+protocol, "OTEL_EXPORTER_OTLP_ENDPOINT="+url, "OTEL_BSP_SCHEDULE_DELAY=3600000")
}

func attributeOf(s *tracepb.Span, key string) string {
	for _, a := range s.GetAttributes() {
		if a.GetKey() == key {
			return a.GetValue().GetStringValue()
		}
	}
	return ""
}

func TestOneTraceFollowsATreeOverARestart(t *testing.T) {
	t.Parallel()
	c, w := newCollector(t), newWorld(t)
	w.trace("http/protobuf", c.httpURL)
	w.role("scribe", `mark started; await go`)
	w.role("boss", `case $(cat) in
		Later.) ;;
		Go.) must assign_scribe '{"task": "Write."}' ;;
		*) must queue_task '{"prompt": "Later."}'; mark queued "$reply" ;;
		esac`, "team: [scribe]", "spawn_policy: {}")
	id := w.detach("--role", "boss", "Go.")
	w.awaitMark("started")
	w.baton("down").ok()
	require.NotEmpty(t, c.received(), "spans are sent at exit")

	w.trace("grpc", c.grpcURL)
	w.mark("go")
	root := w.wait(id).done()
	require.Len(t, root.Children, 2)
	w.wait(root.Children[1].ID).done()
	_, err := w.temporal().QueryWorkflow(t.Context(), id, "", api.StateQuery) // which replays it
	require.NoError(t, err)
	w.baton("down").ok()

	spans := c.received()
	byID := lo.KeyBy(spans, func(s *tracepb.Span) string { return string(s.GetSpanId()) })
	assert.Len(t, byID, len(spans), "no span is sent twice")
	tasks, orphans := map[string][]string{}, 0
	for _, s := range spans {
		assert.Equal(t, spans[0].GetTraceId(), s.GetTraceId(), s.GetName())
		assert.NotEqual(t, tracepb.Status_STATUS_CODE_ERROR, s.GetStatus().GetCode(), s.GetName())
		if byID[string(s.GetParentSpanId())] == nil {
			orphans++
		}
		tasks[s.GetName()] = append(tasks[s.GetName()], attributeOf(s, "baton.task"))
	}
	assert.Equal(t, 1, orphans, "every span but the first has its parent")
	scribe, queued := root.Children[0].ID, root.Children[1].ID
	assert.ElementsMatch(t, []string{id, id, scribe, queued}, tasks["RunWorkflow:Task"], "a resume is a run")
	assert.ElementsMatch(t, []string{id, id, scribe, scribe, queued}, tasks["RunActivity:Turn"])
	assert.Contains(t, w.read(filepath.Join(w.home, "logs", "engine.log")), "trace_id="+hex.EncodeToString(spans[0].GetTraceId()))
}

func TestLogAndSpansNameTheTaskAndHoldNoSecret(t *testing.T) {
	t.Parallel()
	c, w := newCollector(t), newWorld(t)
	w.trace("http/protobuf", c.httpURL)
	tokenFile := filepath.Join(w.dir, "token")
	w.write(tokenFile, "planted-forge-token\n")
	w.setenv("ANTHROPIC_API_KEY=planted-api-key", "NPM_LOGIN=planted-passed")
	w.machineSettings(fmt.Sprintf("worker: {log_format: json}\npass_env: [NPM_LOGIN]\nforge: {kind: github, token_file: %q}", tokenFile))
	w.engine()
	// The notify command's complaint is the one text of a program that is logged.
	notify, err := json.Marshal([]string{"sh", "-c", fmt.Sprintf(
		`echo said planted-api-key planted-role-env planted-passed https://u:planted-url@git.test/a s3://b?secret_key=planted-query $(cat %q %q; sed -n '/BEGIN.*PRIVATE/,/END/p' %q) >&2; exit 1`,
		tokenFile, filepath.Join(w.marks, "token"), w.keyFile())})
	require.NoError(t, err)
	w.settings("notify: " + string(notify))
	w.role("leak", `mark token "$BATON_MCP_TOKEN"; tool "$DB" || true; tool return_result "{\"$DB\": 1}" || true
		echo planted-unknown "$DB" "$NPM_LOGIN" "$BATON_MCP_TOKEN" >&2; exit 1`, "env: {DB: planted-role-env}")
	task := w.run("--role", "leak", "Use planted-prompt.").ended(api.StatusFailed, api.CodeAgentFailed)
	require.Contains(t, task.Text, "planted-unknown")
	w.baton("down").ok()

	log := w.read(filepath.Join(w.home, "logs", "engine.log"))
	_, key, _ := strings.Cut(w.read(w.keyFile()), "PRIVATE KEY-----\n")
	for _, secret := range []string{"planted", w.awaitMark("token"), key[:40]} {
		assert.NotContains(t, log, secret)
		assert.NotContains(t, fmt.Sprint(c.received()), secret)
	}
	assert.Contains(t, log, "said [redacted]")
	assert.True(t, slices.ContainsFunc(c.received(), func(s *tracepb.Span) bool {
		return s.GetName() == "RunWorkflow:Task" && s.GetStatus().GetMessage() == string(api.CodeAgentFailed)
	}))

	var told []string
	for text := range strings.Lines(log) {
		var line struct{ Msg, Task string }
		if strings.HasPrefix(text, "{") { // The others are the engine's stdout.
			require.NoError(t, json.Unmarshal([]byte(text), &line))
		}
		if line.Task == task.ID {
			told = append(told, line.Msg)
		}
	}
	assert.Subset(t, told, []string{"turn started", "tool call refused", "turn ended", "the notify command failed", "Activity error.", "task ended"})
}
