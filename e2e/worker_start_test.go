package e2e

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

func TestWorkerStopsAtStartUpWithTheCause(t *testing.T) {
	t.Parallel()
	c := newTenant(t, tls.RequireAndVerifyClientCert)
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, closed.Close())
	stranger := sharedWorld(t).keyFile()
	// Root may write anywhere, but not below a file.
	blocked := filepath.Join(c.dir, "blocked")
	c.write(filepath.Join(blocked, "probes"), "")

	for _, fault := range []struct {
		name string
		env  []string
		exit int
		says string
	}{
		{"no cluster", []string{"TEMPORAL_ADDRESS="}, 3, "set TEMPORAL_ADDRESS"},
		{"unreachable", []string{"TEMPORAL_ADDRESS=" + closed.Addr().String()}, 3, "connection refused"},
		{"other issuer", []string{"TEMPORAL_TLS_SERVER_CA_CERT_PATH=" + stranger}, 3, "signed by unknown authority"},
		{"wrong name", []string{"TEMPORAL_TLS_SERVER_NAME=other.test"}, 3, "not other.test"},
		{"no certificate", clientCertificate(""), 3, "tls: certificate required"},
		{"wrong certificate", clientCertificate(c.gatewayKey()), 3, "TEMPORAL_TLS_CLIENT_CERT_PATH"},
		{"missing certificate", clientCertificate(filepath.Join(c.dir, "gone.pem")), 2, "gone.pem"},
		{"no TLS", append(clientCertificate(""), "TEMPORAL_TLS_SERVER_CA_CERT_PATH=", "TEMPORAL_TLS=false"), 3, "it speaks TLS"},
		{"no namespace", []string{"TEMPORAL_NAMESPACE=nowhere"}, 3, "namespace create --namespace nowhere"},
		{"no store", []string{"BATON_STORE=" + c.gatewayKey()}, 1, "gateway.pem"},
		{"mistyped store", []string{"BATON_STORE=file://" + c.dir + "/stroe"}, 1, "stroe: there is no such directory; mount it, or create it"},
		{"unwritable store", []string{"BATON_STORE=" + blocked}, 1, "write to the store"},
		{"odd store", []string{"BATON_STORE=s3://b?pin=hunter2hunter2&endpoint=http://" + closed.Addr().String(), "A_SECRET=hunter2hunter2", "AWS_EC2_METADATA_DISABLED=true"}, 1, `parameter "pin"`},
		{"taken port", []string{"BATON_WORKER_LISTEN=" + c.gateway.Listener.Addr().String()}, 2, "address already in use"},
		{"no port", []string{"BATON_WORKER_LISTEN=9464"}, 2, "an address with a port"},
	} {
		r := c.machine(fault.name, fault.env...).baton()
		assert.Equal(t, fault.exit, r.code, "%s: %s", fault.name, r)
		assert.Contains(t, r.stderr, fault.says, fault.name)
		assert.NotContains(t, r.stderr, "hunter2", fault.name)
		assert.Empty(t, r.stdout, fault.name)
	}
}

func TestWorkerOnAManagedClusterWithAnAPIKeyFromAProfile(t *testing.T) {
	t.Parallel()
	c := newTenant(t, tls.NoClientCert)
	c.admit(func(r *http.Request) codes.Code {
		switch key := r.Header.Get("Authorization"); {
		case key == "Bearer admin-secret":
			return codes.OK
		case key != "Bearer worker-secret":
			return codes.Unauthenticated
		}
		return lo.Ternary(strings.Contains(r.URL.Path, "OperatorService"), codes.PermissionDenied, codes.OK)
	})
	profiles := filepath.Join(c.dir, "temporal.toml")
	c.write(profiles, fmt.Sprintf("[profile.prod]\naddress = %q\nnamespace = %q\napi_key = 'worker-secret'\n[profile.prod.tls]\nserver_ca_cert_path = %q\n",
		c.gateway.Listener.Addr(), c.uniqueID(), c.gatewayKey()))
	c.env = lo.Reject(c.env, func(entry string, _ int) bool { return strings.HasPrefix(entry, "TEMPORAL_") })
	c.setenv("TEMPORAL_CONFIG_FILE="+profiles, "TEMPORAL_PROFILE=prod")
	c.role("lead", "env")

	refused := c.machine("stranger", "TEMPORAL_API_KEY=wrong-secret").baton().exits(3).stderr
	assert.Contains(t, refused, "check TEMPORAL_API_KEY")
	assert.NotContains(t, refused, "wrong-secret")
	assert.Contains(t, c.machine("early").baton().exits(3).stderr,
		"temporal operator search-attribute create --namespace "+c.uniqueID()+" --name BatonProject --type Keyword --name BatonRoot --type Keyword")

	c.machine("admin", "TEMPORAL_API_KEY=admin-secret").startMonitored().ready().drain()
	worker := c.machine("plain").startMonitored().ready()
	assert.NotContains(t, c.run("go").done().Text+c.read(worker.stderr), "worker-secret")
}

func TestWorkerIsReadyOnlyWhenItCanWork(t *testing.T) {
	t.Parallel()
	c := newTenant(t, tls.RequireAndVerifyClientCert)
	c.role("lead", `trap 'await leave; exit' TERM; mark started; hang`)
	open := make(chan struct{})
	c.admit(func(r *http.Request) codes.Code {
		select {
		case <-open:
		case <-r.Context().Done():
		}
		return codes.OK
	})
	worker := c.machine("a").startMonitored().says("/readyz", "503 starting").says("/healthz", "200 alive")
	close(open)
	worker.ready()

	c.admit(func(*http.Request) codes.Code { return codes.Unavailable })
	worker.says("/readyz", "503 the cluster is away").says("/healthz", "200 alive")
	c.admit(func(*http.Request) codes.Code { return codes.OK })
	worker.ready()

	store := filepath.Join(c.dir, "store")
	require.NoError(t, os.Rename(store, store+".away"))
	c.write(store, "not a directory")
	worker.says("/readyz", "503 the store is away")
	require.NoError(t, os.Remove(store))
	require.NoError(t, os.Rename(store+".away", store))
	worker.ready()

	c.detach("go")
	c.awaitMark("started")
	require.NoError(t, worker.Process.Signal(os.Interrupt))
	worker.says("/readyz", "503 draining")
	c.mark("leave")
	worker.wait().ok()
}
