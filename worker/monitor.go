package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
	"github.com/baton/baton/worker/config"
	"github.com/baton/baton/worker/internal/telemetry"
)

// A Monitor is what a worker shows to whatever watches the process: its log, its
// traces, and an HTTP listener for health checks and metrics. It opens before the
// worker starts and closes after it has drained. The listener admits anyone, so it
// changes nothing and serves no secret.
type Monitor struct {
	*telemetry.Telemetry
	address string
	mux     *http.ServeMux
	server  *http.Server
	worker  atomic.Pointer[Worker]
}

// NewMonitor logs to out, and sends traces if the OTEL_* variables ask for them.
func NewMonitor(ctx context.Context, out io.Writer, s config.Settings) *Monitor {
	m := &Monitor{Telemetry: telemetry.New(ctx, out, s), address: s.Worker.Listen, mux: http.NewServeMux()}
	m.server = &http.Server{Handler: m.mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	// A restart does not mend the cluster or the store, so this asks neither.
	m.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "alive") })
	m.mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if err := m.ready(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	})
	return m
}

// Listen serves at the setting worker.listen, if there is one, until stop is called.
func (m *Monitor) Listen(ctx context.Context) (stop func(), _ error) {
	if m.address == "" {
		return func() {}, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", m.address)
	if err != nil {
		return nil, api.Errorf(api.CodeBadArgument, "%v; set --listen or worker.listen to a free address of this machine, such as 127.0.0.1:9464", err)
	}
	m.Logger.Info("listening", "address", listener.Addr().String())
	go func() {
		if err := m.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			m.Logger.Error("the HTTP listener has failed", "error", err)
		}
	}()
	return func() { _ = m.server.Close() }, nil
}

// watch makes /metrics and /readyz answer for a worker that has started.
func (m *Monitor) watch(w *Worker, c client.Client, namespace string) {
	m.mux.Handle("GET /metrics", m.Metrics(c, namespace))
	m.worker.Store(w)
}

func (m *Monitor) ready(ctx context.Context) error {
	if w := m.worker.Load(); w != nil {
		return w.ready(ctx)
	}
	return errors.New("starting")
}
