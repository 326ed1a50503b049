package temporaldev

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"io"
	"io/fs"
	"log"
	"log/slog"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/csrf"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"
)

// serveUI mounts the Web UI's routes on a listener of ours. The UI's own server
// would end the process if its port were taken, and takes no guard.
func (s *Server) serveUI(o Options, lastPort int) error {
	handler, err := uiHandler(s.Address(), o.TLS.Certificates[0])
	if err != nil {
		return err
	}
	listeners, port, err := listenTwice(lastPort, defaultUI)
	if err != nil {
		return err
	}
	s.ports.UI = port
	s.ui = &http.Server{
		Handler:           o.Guard(handler),
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          slog.NewLogLogger(s.log.out.Handler(), slog.LevelWarn),
	}
	for _, l := range listeners {
		go func() {
			if err := s.ui.Serve(l); !errors.Is(err, http.ErrServerClosed) {
				s.log.out.Error("the Web UI stopped", "error", err)
			}
		}()
	}
	return nil
}

func uiHandler(frontend string, pair tls.Certificate) (http.Handler, error) {
	// The UI announces each part of the certificate on the standard logger.
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard)

	credentials, err := uiTLS(pair)
	if err != nil {
		return nil, err
	}
	settings, err := uiconfig.NewConfigProviderWithRefresh(&uiconfig.Config{
		TemporalGRPCAddress: frontend,
		TLS:                 credentials,
		EnableUI:            true,
		DefaultNamespace:    namespace,
		DisableNewsFetch:    true,
	})
	if err != nil {
		return nil, err
	}
	assets, err := ui.Assets()
	if err != nil {
		return nil, err
	}
	if assets, err = fs.Sub(assets, "local"); err != nil {
		return nil, err
	}

	const secureCookie = false // no browser would trust the certificate, so the UI is plain HTTP
	e := echo.New()
	e.Use(
		middleware.Secure(),
		csrf.EnsureTokenCookie(secureCookie),
		middleware.CSRFWithConfig(csrf.MiddlewareConfig(settings, secureCookie)),
	)
	route.SetHealthRoute(e)
	route.SetRenderRoute(e, "/")
	return e, errors.Join(route.SetAPIRoutes(e, settings, nil), route.SetUIRoutes(e, "", assets, settings))
}

// uiTLS puts a certificate in the UI's terms. It goes by value, because the UI
// would read a file again for each connection.
func uiTLS(pair tls.Certificate) (uiconfig.TLS, error) {
	encode := func(kind string, der []byte) string {
		return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	private, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	certificate := encode("CERTIFICATE", pair.Certificate[0])
	return uiconfig.TLS{CaData: certificate, CertData: certificate, KeyData: encode("PRIVATE KEY", private), EnableHostVerification: true}, err
}
