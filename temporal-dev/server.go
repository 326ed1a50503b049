// Package temporaldev runs a Temporal server and its Web UI inside the calling
// process, on one SQLite file. It listens on loopback only and calls nothing
// outside the machine. Every port admits only callers with its key.
//
// The package imports nothing of Baton's. It is the only one that imports the
// server, which takes minutes to compile, so it is tested through the binary.
package temporaldev

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"

	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/rpc/encryption"
	"go.temporal.io/server/temporal"

	"github.com/baton/baton/temporal-dev/internal/shortcut"
)

const namespace = "default"

// Options configure a [Server].
type Options struct {
	// Dir holds the database. The caller makes sure that only one process at a
	// time uses it.
	Dir string
	// TLS is required. It is used at both ends of every gRPC connection, those
	// between the server's own services too, and has one self-signed certificate.
	TLS *tls.Config
	// Guard is required. It goes in front of the Web UI, which calls the server
	// with that certificate for whoever gets through.
	Guard func(http.Handler) http.Handler
	// SearchAttributes are registered, as Keyword, when the database is created.
	SearchAttributes []string
	// PriorityLevels is how many priority keys a task queue tells apart.
	PriorityLevels int
	// Logger gets the server's warnings and errors.
	Logger *slog.Logger
}

// Server is a running Temporal server with its Web UI.
type Server struct {
	dir      string
	ports    ports
	log      *serverLog
	shortcut *shortcut.Shortcut
	temporal temporal.Server
	ui       *http.Server
}

// Start returns a server that is ready for calls. It takes the ports that Dir
// had last time, else 7233 and 8233, else any free ones.
func Start(ctx context.Context, o Options) (*Server, error) {
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return nil, err
	}
	db, err := openDatabase(o.Dir, o.SearchAttributes, o.Logger)
	if err != nil {
		return nil, err
	}
	last := lastPorts(o.Dir)
	s := &Server{dir: o.Dir, log: &serverLog{out: o.Logger}, shortcut: shortcut.New(ownMethods)}

	// The server opens its own listeners, so another process can take a port
	// between our finding it free and the server's use of it.
	const attempts = 5
	for range attempts {
		if err = s.build(db, o, last.GRPC); !errors.Is(err, errPortTaken) {
			break
		}
	}
	if err == nil {
		err = s.temporal.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting Temporal on the database in %s: %w", o.Dir, err)
	}
	if err := s.serveUI(o, last.UI); err != nil {
		return nil, errors.Join(fmt.Errorf("starting Temporal's Web UI: %w", err), s.stopServices())
	}
	if err := errors.Join(ctx.Err(), s.ports.save(o.Dir)); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	s.log.serving.Store(true)
	return s, nil
}

// build picks the gRPC ports and constructs the server, which listens on them.
func (s *Server) build(db *config.SQL, o Options, lastPort int) (err error) {
	services, err := servicePorts(lastPort)
	if err != nil {
		return err
	}
	defer catchPortTaken(&err)
	defer withShortcut(s.shortcut)()
	// The variable is meant for the worker in this process. The server would send a
	// span for each of its own calls, and refuses to start unless they go by gRPC.
	const exporter = "OTEL_TRACES_EXPORTER"
	if value, set := os.LookupEnv(exporter); set {
		_ = os.Unsetenv(exporter)
		defer os.Setenv(exporter, value)
	}
	s.ports.GRPC = services.frontend()
	s.temporal, err = temporal.NewServer(
		temporal.ForServices(temporal.DefaultServices),
		temporal.WithConfig(staticConfig(db, services)),
		temporal.WithStaticHosts(services.hosts()),
		temporal.WithDynamicConfigClient(tuning(o.PriorityLevels)),
		temporal.WithTLSConfigFactory(&encryption.FixedTLSConfigProvider{
			FrontendServerConfig: o.TLS, FrontendClientConfig: o.TLS,
			InternodeServerConfig: o.TLS, InternodeClientConfig: o.TLS,
		}),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithLogger(s.log),
	)
	return err
}

// Address returns the host and port that clients dial.
func (s *Server) Address() string { return address(s.ports.GRPC) }

// Namespace returns the name of the one namespace.
func (s *Server) Namespace() string { return namespace }

// UI returns the URL of the Web UI.
func (s *Server) UI() string { return "http://" + address(s.ports.UI) }

// Stop closes the ports. Temporal keeps the database file open until the
// process exits.
func (s *Server) Stop() error {
	s.log.serving.Store(false)
	return errors.Join(s.ui.Close(), s.stopServices())
}

func (s *Server) stopServices() error {
	s.shortcut.Close()
	return s.temporal.Stop()
}
