package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"github.com/baton/baton/api"
)

// serveHTTP joins each connection that asks for a tunnel to its host, and passes plain requests on.
func (p *proxy) serveHTTP(ctx context.Context, listener net.Listener) {
	direct := &http.Transport{DisableCompression: true, DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
		host, port := splitPort(address)
		return p.dialDirect(ctx, host, port)
	}}
	byUpstream := &http.Transport{DisableCompression: true, Proxy: func(r *http.Request) (*url.URL, error) {
		host, port := target(r)
		return p.upstream("http", host, port), p.checkAhead(r.Context(), host, port)
	}}
	silent := log.New(io.Discard, "", 0) // What goes wrong is told to the program.
	server := &http.Server{
		ReadHeaderTimeout: time.Minute, ErrorLog: silent,
		BaseContext: func(net.Listener) context.Context { return ctx },
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			host, port := target(r)
			if host == "" {
				http.Error(w, "This is the sandbox's proxy. Ask it for an http:// URL, or to CONNECT to a host and a port.", http.StatusBadRequest)
				return
			}
			if r.Method == http.MethodConnect {
				p.connect(ctx, w, host, port)
				return
			}
			pass := httputil.ReverseProxy{
				Transport: direct, FlushInterval: -1, ErrorLog: silent,
				Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
				ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { fail(w, err) },
			}
			if p.upstream("http", host, port) != nil {
				pass.Transport = byUpstream
			}
			pass.ServeHTTP(w, r)
		}),
	}
	context.AfterFunc(ctx, func() {
		_ = server.Close()
		direct.CloseIdleConnections()
		byUpstream.CloseIdleConnections()
	})
	_ = server.Serve(listener)
}

// target returns the canonical host that a request is for, or "" if it names none.
func target(r *http.Request) (host string, port uint16) {
	switch {
	case r.Method == http.MethodConnect, r.URL.Scheme == "http" && r.URL.Port() != "", r.URL.Scheme == "https" && r.URL.Port() != "":
		return splitPort(r.URL.Host)
	case r.URL.Scheme == "http":
		return splitPort(net.JoinHostPort(r.URL.Hostname(), "80"))
	case r.URL.Scheme == "https":
		return splitPort(net.JoinHostPort(r.URL.Hostname(), "443"))
	}
	return "", 0
}

func (p *proxy) connect(ctx context.Context, w http.ResponseWriter, host string, port uint16) {
	far, err := p.dial(ctx, host, port)
	if err != nil {
		fail(w, err)
		return
	}
	defer far.Close()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	// If either write fails, so does the first copy.
	_, _ = io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n")
	_, _ = io.CopyN(far, buffered, int64(buffered.Reader.Buffered()))
	join(ctx, near, far)
}

// fail puts the reason in the status line too, which is all that most programs show of a failed tunnel.
func fail(w http.ResponseWriter, err error) {
	status, reason := http.StatusBadGateway, strings.Join(strings.Fields(api.Clip(err.Error(), 300)), " ")
	if refusal, ok := errors.AsType[Refusal](err); ok {
		status, reason = http.StatusForbidden, refusal.Error()
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	_, _ = fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%[2]s\n", status, reason, len(reason)+1)
	// To close with a request's body unread would reset the connection, and lose the answer.
	_ = conn.SetReadDeadline(time.Now().Add(time.Second))
	_, _ = io.Copy(io.Discard, conn)
}
