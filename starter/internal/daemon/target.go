package daemon

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/baton/baton/api"
	"github.com/baton/baton/worker/config"
)

// envEngine marks a TEMPORAL_ADDRESS that came from `baton env`. While the engine
// is down nothing else tells that address from a cluster's on the same port.
const envEngine = "BATON_ENGINE"

// keyVariables give the key to Temporal's tools.
var keyVariables = []string{"TEMPORAL_TLS_CLIENT_CERT_PATH", "TEMPORAL_TLS_CLIENT_KEY_PATH", "TEMPORAL_TLS_SERVER_CA_CERT_PATH"}

const dialTimeout = 5 * time.Second

// Environment returns the variables that point Temporal's tools at an engine.
// They name the key's file and hold no secret.
func Environment(home config.Home, i Info) map[string]string {
	env := map[string]string{"TEMPORAL_ADDRESS": i.Address, "TEMPORAL_NAMESPACE": i.Namespace}
	if !i.Cluster {
		env[envEngine] = mark(home, i.Address)
		for _, name := range keyVariables {
			env[name] = home.Key()
		}
	}
	return env
}

func mark(home config.Home, address string) string { return address + "@" + home.Engine() }

// findCluster returns the configured cluster, or nil when commands should use
// the home's embedded server: none is configured, or it is that very server.
func findCluster(home config.Home) (*client.Options, error) {
	// This comes first, because such a shell also names a key that may be gone.
	if os.Getenv(envEngine) == mark(home, os.Getenv("TEMPORAL_ADDRESS")) {
		return nil, nil
	}
	opts, configured, err := config.Cluster()
	if err != nil || !configured {
		return nil, err
	}
	r, err := probe(home)
	if err != nil || !r.Cluster && r.Address == opts.HostPort && r.Namespace == opts.Namespace {
		return nil, err
	}
	return &opts, nil
}

// UsesCluster reports whether the home's commands go to a cluster. Whoever connects
// reports settings that cannot be read.
func UsesCluster(home config.Home) bool {
	cluster, _ := findCluster(home)
	return cluster != nil
}

// serves returns an error unless the engine works for the given cluster, or for
// its own server when that is nil.
func (i Info) serves(cluster *client.Options) error {
	switch {
	case cluster == nil && i.Cluster:
		return api.Errorf(api.CodeNoEngine,
			"this home's engine (pid %d) is a worker for the cluster at %s; set TEMPORAL_ADDRESS to that, or run `baton down` first",
			i.PID, i.Address)
	case cluster != nil && (i.Address != cluster.HostPort || i.Namespace != cluster.Namespace):
		return api.Errorf(api.CodeNoEngine,
			"this home's engine (pid %d) works for namespace %s at %s, not %s at %s; run `baton down` first, or use another BATON_HOME",
			i.PID, i.Namespace, i.Address, cluster.Namespace, cluster.HostPort)
	}
	return nil
}

// dial always sets a logger, because the SDK's own writes to stdout.
func dial(ctx context.Context, opts client.Options, logger *slog.Logger, last ...grpc.DialOption) (client.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	opts.Logger = log.NewStructuredLogger(logger)
	ours := grpc.WithChainUnaryInterceptor(allowAnyID, allowSlowHeartbeat, askAgainPromptly)
	opts.ConnectionOptions.DialOptions = slices.Concat(opts.ConnectionOptions.DialOptions, []grpc.DialOption{ours}, last)
	return client.DialContext(ctx, opts)
}

// allowAnyID lets a task's ID be any text. The SDK copies the ID into a header, as
// a hint for routing, and gRPC refuses a call whose header is not printable ASCII.
func allowAnyID(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	const header = "temporal-resource-id"
	md, _ := metadata.FromOutgoingContext(ctx)
	if strings.ContainsFunc(strings.Join(md.Get(header), ""), func(r rune) bool { return r < ' ' || r > '~' }) {
		md.Delete(header)
		ctx = metadata.NewOutgoingContext(ctx, md)
	}
	return invoke(ctx, method, req, reply, cc, opts...)
}

func dialCluster(ctx context.Context, opts client.Options, logger *slog.Logger) (client.Client, error) {
	c, err := dial(ctx, opts, logger)
	if err != nil {
		return nil, api.Errorf(api.CodeNoEngine, "the Temporal cluster at %s %s%s", opts.HostPort, diagnose(ctx, opts, err), keyAdvice(opts.HostPort))
	}
	return c, nil
}

// keyAdvice covers the ways to call an address with the wrong key. A server
// that refuses one only hangs up, so the error itself does not tell.
func keyAdvice(address string) string {
	exported := os.Getenv(envEngine)
	switch {
	case exported != "" && !strings.HasPrefix(exported, address+"@"):
		return ". This shell still has an engine's key from `baton env`: unset " + envEngine + " " + strings.Join(keyVariables, " ")
	case strings.HasPrefix(address, "127.0.0.1:") || strings.HasPrefix(address, "localhost:"):
		return ". If it is another home's engine, it needs that home's key: evaluate what `baton env` prints there"
	}
	return ""
}

func homeError(home config.Home, err error) error {
	return api.Errorf(api.CodeNoEngine, "the engine cannot use %s (%v); make it writable, or set BATON_HOME to another directory", home.DataDir, err)
}
