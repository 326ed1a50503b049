package temporaldev

import (
	"errors"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/csrf"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"
)

// serveUI mounts the Web UI's routes on a listener of ours. The UI's own server
// would end the process if its port were taken, and accepts any host name.
func (s *Server) serveUI(lastPort int) error {
	handler, err := uiHandler(s.Address())
	if err != nil {
		return err
	}
	l, port, err := listen(lastPort, defaultUI)
	if err != nil {
		return err
	}
	s.ports.UI = port
	s.ui = &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          slog.NewLogLogger(s.log.out.Handler(), slog.LevelWarn),
	}
	go func() {
		if err := s.ui.Serve(l); !errors.Is(err, http.ErrServerClosed) {
			s.log.out.Error("the Web UI stopped", "error", err)
		}
	}()
	return nil
}

func uiHandler(frontend string) (http.Handler, error) {
	settings, err := uiconfig.NewConfigProviderWithRefresh(&uiconfig.Config{
		TemporalGRPCAddress: frontend,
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

	const secureCookie = false // there is no TLS on loopback
	e := echo.New()
	e.Pre(localNamesOnly)
	e.Use(
		middleware.Secure(),
		csrf.EnsureTokenCookie(secureCookie),
		middleware.CSRFWithConfig(csrf.MiddlewareConfig(settings, secureCookie)),
	)
	route.SetHealthRoute(e)
	route.SetRenderRoute(e, "/")
	return e, errors.Join(route.SetAPIRoutes(e, settings, nil), route.SetUIRoutes(e, "", assets, settings))
}

// localNamesOnly keeps out a web page that points its own host name at
// loopback, which could otherwise start workflows through the user's browser.
func localNamesOnly(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		host := (&url.URL{Host: c.Request().Host}).Hostname()
		if !slices.Contains([]string{loopback, "localhost", "::1"}, host) {
			return c.String(http.StatusForbidden, "Open this page as localhost or "+loopback+".\n")
		}
		return next(c)
	}
}
