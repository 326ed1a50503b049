package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/baton/baton/api"
)

// A Monitor is a worker's HTTP listener, for whatever watches the process. It
// opens before the worker starts and closes after it has drained. It admits
// anyone, so it changes nothing and serves no secret.
type Monitor struct {
	mux    *http.ServeMux
	server *http.Server
	worker atomic.Pointer[Worker]
}

// NewMonitor returns a monitor that serves /healthz and /readyz once it listens.
func NewMonitor() *Monitor {
	m := &Monitor{mux: http.NewServeMux()}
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

// Handle serves one more path, such as "GET /metrics".
func (m *Monitor) Handle(pattern string, handler http.Handler) { m.mux.Handle(pattern, handler) }

// Listen serves at an address until stop is called. With no address it does nothing.
func (m *Monitor) Listen(ctx context.Context, address string, logger *slog.Logger) (stop func(), _ error) {
	if address == "" {
		return func() {}, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, api.Errorf(api.CodeBadArgument, "%v; set --listen or worker.listen to a free address of this machine, such as 127.0.0.1:9464", err)
	}
	logger.Info("listening", "address", listener.Addr().String())
	go func() {
		if err := m.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("the HTTP listener has failed", "error", err)
		}
	}()
	return func() { _ = m.server.Close() }, nil
}

// Watch makes /readyz answer for a worker that has started.
func (m *Monitor) Watch(w *Worker) { m.worker.Store(w) }

func (m *Monitor) ready(ctx context.Context) error {
	if w := m.worker.Load(); w != nil {
		return w.Ready(ctx)
	}
	return errors.New("starting")
}
