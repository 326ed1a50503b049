package telemetry

import (
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/samber/lo"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/opentelemetry"

	"github.com/baton/baton/api"
)

// Bounds of a label. Projects name the roles, and agents the models.
const (
	maxLabelValues = 100
	maxLabelBytes  = 100
	otherLabel     = "other"
)

// Bounds of the histograms' buckets, in seconds.
var (
	turnBuckets = []float64{0.1, 0.5, 1, 5, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200}
	sdkBuckets  = []float64{0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60, 300, 3600}
)

// metrics count what this worker has done. Each event happens on one worker, so
// they add up over all workers.
type metrics struct {
	registry *prometheus.Registry

	ended, turns, spend, tokens, refusals *prometheus.CounterVec
	turnTime, turnWait                    *prometheus.HistogramVec
	running                               *prometheus.GaugeVec

	roles, backends, models, codes label
}

func newMetrics() *metrics {
	r := prometheus.NewRegistry()
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return register(r, prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels))
	}
	histogram := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return register(r, prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: turnBuckets}, labels))
	}
	return &metrics{
		registry: r,
		ended:    counter("baton_tasks_ended_total", "Tasks that have ended.", "role", "status", "code"),
		turns:    counter("baton_turns_total", "Attempts of turns, by how they stopped.", "role", "backend", "stop", "code"),
		spend:    counter("baton_spend_usd_total", "What agents have spent, in USD.", "role", "backend", "model"),
		tokens:   counter("baton_tokens_total", "Tokens that agents have used, without cache reads.", "role", "backend", "model"),
		refusals: counter("baton_refusals_total", "Tool calls that were refused.", "code"),
		turnTime: histogram("baton_turn_duration_seconds", "How long an attempt of a turn held its slot.", "role", "backend"),
		turnWait: histogram("baton_turn_wait_seconds", "How long an attempt of a turn waited for a slot.", "role", "backend"),
		running: register(r, prometheus.NewGaugeVec(
			prometheus.GaugeOpts{Name: "baton_turns_running", Help: "Turns that hold a slot of this worker."}, []string{"role", "backend"})),
	}
}

func register[C prometheus.Collector](r *prometheus.Registry, c C) C {
	r.MustRegister(c)
	return c
}

// forSDK returns the handler by which Temporal's SDK adds its own metrics.
func (m *metrics) forSDK(logger *slog.Logger) client.MetricsHandler {
	exporter := lo.Must(otelprometheus.New( // It fails only on a name that is taken.
		otelprometheus.WithRegisterer(m.registry), otelprometheus.WithoutScopeInfo(), otelprometheus.WithoutTargetInfo()))
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(exporter), sdkmetric.WithView(sdkmetric.NewView(
		sdkmetric.Instrument{Kind: sdkmetric.InstrumentKindHistogram},
		sdkmetric.Stream{Aggregation: sdkmetric.AggregationExplicitBucketHistogram{Boundaries: sdkBuckets}},
	)))
	return opentelemetry.NewMetricsHandler(opentelemetry.MetricsHandlerOptions{
		Meter: provider.Meter("temporal-sdk-go"), UseMonotonicCounters: true,
		OnError: func(err error) { logger.Warn("a metric of Temporal's SDK is left out", "error", err) },
	})
}

// Metrics returns the handler of /metrics. Call it once.
func (t *Telemetry) Metrics(c client.Client, namespace string) http.Handler {
	r := t.metrics.registry
	r.MustRegister(
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		&census{client: c, namespace: namespace, queues: t.queues, role: t.metrics.role, logger: t.Logger},
	)
	return promhttp.HandlerFor(r, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(t.Logger.Handler(), slog.LevelWarn),
	})
}

// A label admits the first values that it is given, and calls the rest "other".
type label struct {
	mu   sync.Mutex
	seen map[string]bool
}

func (l *label) of(value string) string {
	value = api.Clip(strings.ToValidUTF8(value, ""), maxLabelBytes)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.seen == nil {
		l.seen = map[string]bool{}
	}
	if !l.seen[value] && len(l.seen) == maxLabelValues {
		return otherLabel
	}
	l.seen[value] = true
	return value
}

// role is in lower case, because an issue spells its role as its author did.
func (m *metrics) role(name string) string { return m.roles.of(strings.ToLower(name)) }
