package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

const overHTTP, overGRPC = "http/protobuf", "grpc"

// newTraces returns nil unless the standard variables ask for traces. The exporter
// and the provider read the rest of them: headers, certificates and sampling.
func newTraces(ctx context.Context, logger *slog.Logger) (*sdktrace.TracerProvider, error) {
	protocol, err := protocolOf(os.Getenv)
	if protocol == "" {
		return nil, err
	}
	// Left alone, the library writes plain lines to stderr.
	otel.SetLogger(logr.FromSlogHandler(logger.Handler()))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { logger.Warn("spans were not sent", "error", err) }))

	var exporter sdktrace.SpanExporter
	if protocol == overGRPC {
		exporter, err = otlptracegrpc.New(ctx)
	} else {
		exporter, err = otlptracehttp.New(ctx)
	}
	if err != nil {
		return nil, err
	}
	// With an error it still returns all that it could find out.
	self, _ := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "baton")), resource.WithHost(), resource.WithFromEnv())
	return sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(self), sdktrace.WithIDGenerator(runIDs{})), nil
}

// protocolOf returns how to send traces, or "" to send none.
func protocolOf(getenv func(string) string) (string, error) {
	either := func(name string) string {
		return cmp.Or(getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	exporter, protocol := strings.ToLower(getenv("OTEL_TRACES_EXPORTER")), strings.ToLower(cmp.Or(either("PROTOCOL"), overHTTP))
	switch {
	case strings.EqualFold(getenv("OTEL_SDK_DISABLED"), "true"), exporter == "none", exporter == "" && either("ENDPOINT") == "":
		return "", nil
	case exporter != "" && !slices.Contains(strings.Split(exporter, ","), "otlp"):
		return "", fmt.Errorf("OTEL_TRACES_EXPORTER is %q; set it to otlp or none", exporter)
	case protocol != overHTTP && protocol != overGRPC:
		return "", fmt.Errorf("the OTLP protocol is %q; set OTEL_EXPORTER_OTLP_PROTOCOL to %s or %s", protocol, overHTTP, overGRPC)
	}
	return protocol, nil
}
