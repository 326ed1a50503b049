package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc/codes"
)

// diagnose says why a cluster could not be dialled, and what to do. When the two
// ends disagree about TLS, gRPC often reports only that the server hung up.
func diagnose(ctx context.Context, opts client.Options, cause error) string {
	if code := statusOf(cause); code == codes.Unauthenticated || code == codes.PermissionDenied {
		return fmt.Sprintf("refuses this caller (%v); check TEMPORAL_API_KEY or the client certificate", cause)
	}
	// An API key turns TLS on.
	secure := opts.ConnectionOptions.TLS != nil || opts.Credentials != nil && !opts.ConnectionOptions.TLSDisabled
	err := handshake(ctx, opts.HostPort, opts.ConnectionOptions.TLS)
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	failure, failed := errors.AsType[*net.OpError](err)
	alerted := failed && failure.Op == "remote error"
	switch {
	case !secure && (err == nil || unverified || alerted):
		return "does not answer in plaintext: it speaks TLS; set TEMPORAL_TLS=true and the TEMPORAL_TLS_* variables that it needs"
	case secure && unverified:
		return fmt.Sprintf("has a certificate that cannot be trusted (%v); check TEMPORAL_TLS_SERVER_CA_CERT_PATH and TEMPORAL_TLS_SERVER_NAME", err)
	case secure && alerted:
		return fmt.Sprintf("refuses this caller's TLS (%v); check TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH", err)
	case secure && plain:
		return "does not speak TLS; set TEMPORAL_TLS=false"
	}
	return fmt.Sprintf("does not answer (%v); check TEMPORAL_ADDRESS or your Temporal profile, or unset them to use the embedded engine", cause)
}

func statusOf(err error) codes.Code {
	for ; err != nil; err = errors.Unwrap(err) {
		if code := serviceerror.ToStatus(err).Code(); code != codes.Unknown {
			return code
		}
	}
	return codes.Unknown
}

// handshake opens a TLS connection, and sends nothing on it.
func handshake(ctx context.Context, address string, config *tls.Config) error {
	const patience = time.Second
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	if config = config.Clone(); config == nil {
		config = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	config.NextProtos = []string{"h2"}
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", strings.TrimPrefix(address, "dns:///"))
	if err != nil {
		return err
	}
	defer conn.Close()
	// In TLS 1.3 the verdict on a client's certificate comes after the handshake.
	if err = conn.SetReadDeadline(time.Now().Add(patience)); err == nil {
		_, err = conn.Read(make([]byte, 1))
	}
	return err
}
