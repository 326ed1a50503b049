package shortcut

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

type handler func(context.Context, *health.HealthCheckRequest) (*health.HealthCheckResponse, error)

// A pair is a real server with one method, and two clients of it.
type pair struct {
	health.UnimplementedHealthServer
	handle       handler
	shortcut     *Shortcut
	short, plain health.HealthClient
	byNetwork    chan bool // for each call that reaches the handler
}

func (p *pair) Check(ctx context.Context, request *health.HealthCheckRequest) (*health.HealthCheckResponse, error) {
	_, remote := peer.FromContext(ctx)
	p.byNetwork <- remote
	if request.GetService() == "first" {
		return &health.HealthCheckResponse{}, nil
	}
	return p.handle(ctx, request)
}

func newPair(t *testing.T, prefix string, handle handler) *pair {
	p := &pair{handle: handle, shortcut: New(prefix), byNetwork: make(chan bool, 8)}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	stamp := func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		assert.NoError(t, grpc.SetTrailer(ctx, metadata.Pairs("passed", "the server's interceptor")))
		return next(ctx, request)
	}
	server := grpc.NewServer(p.shortcut.ServerOption(), grpc.ChainUnaryInterceptor(stamp))
	health.RegisterHealthServer(server, p)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	dial := func(last grpc.DialOption) health.HealthClient {
		conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()), last)
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		return health.NewHealthClient(conn)
	}
	p.short, p.plain = dial(p.shortcut.DialOption()), dial(grpc.EmptyDialOption{})
	_, err = p.short.Check(t.Context(), &health.HealthCheckRequest{Service: "first"})
	require.NoError(t, err)
	require.True(t, <-p.byNetwork)
	return p
}

type privateKey struct{}

func TestBothEndsSeeWhatTheyWouldOverTheNetwork(t *testing.T) {
	t.Parallel()
	detailed, err := status.New(codes.NotFound, "gone").WithDetails(&health.HealthCheckRequest{Service: "a detail"})
	require.NoError(t, err)
	for name, c := range map[string]struct {
		reply *health.HealthCheckResponse
		err   error
	}{
		"a reply":           {&health.HealthCheckResponse{Status: health.HealthCheckResponse_SERVING}, nil},
		"a nil reply":       {nil, nil},
		"a status":          {nil, detailed.Err()},
		"a plain error":     {nil, errors.New("broken")},
		"a context's error": {nil, context.DeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var served context.Context
			p := newPair(t, "/grpc.", func(ctx context.Context, request *health.HealthCheckRequest) (*health.HealthCheckResponse, error) {
				served = ctx
				deadline, _ := ctx.Deadline()
				assert.WithinDuration(t, time.Now().Add(time.Hour), deadline, 10*time.Minute)
				assert.Nil(t, ctx.Value(privateKey{}))
				_, passesOn := metadata.FromOutgoingContext(ctx)
				assert.False(t, passesOn)
				assert.NoError(t, grpc.SetHeader(ctx, metadata.Pairs("heard", request.GetService()+" from "+strings.Join(metadata.ValueFromIncomingContext(ctx, "caller"), ""))))
				request.Service = "changed"
				return c.reply, c.err
			})
			call := func(client health.HealthClient) (reply, refusal proto.Message) {
				ctx, cancel := context.WithTimeout(context.WithValue(t.Context(), privateKey{}, true), time.Hour)
				defer cancel()
				var header, trailer metadata.MD
				request := &health.HealthCheckRequest{Service: "mine"}
				reply, err := client.Check(metadata.AppendToOutgoingContext(ctx, "Caller", "ann"), request, grpc.Header(&header), grpc.Trailer(&trailer))
				assert.Equal(t, "mine", request.GetService())
				assert.Equal(t, []string{"mine from ann"}, header.Get("heard"))
				assert.Equal(t, []string{"the server's interceptor"}, trailer.Get("passed"))
				<-served.Done()
				return reply, status.Convert(err).Proto()
			}
			wantReply, wantRefusal := call(p.plain)
			reply, refusal := call(p.short)
			assert.Equal(t, []bool{true, false}, []bool{<-p.byNetwork, <-p.byNetwork})
			assert.True(t, proto.Equal(wantReply, reply), "%v", reply)
			assert.True(t, proto.Equal(wantRefusal, refusal), "%v", refusal)
		})
	}
}

func answer(context.Context, *health.HealthCheckRequest) (*health.HealthCheckResponse, error) {
	return &health.HealthCheckResponse{}, nil
}

func TestARequestThatGRPCRefusesIsRefused(t *testing.T) {
	t.Parallel()
	p := newPair(t, "/grpc.", answer)
	for text, want := range map[string]codes.Code{strings.Repeat("x", 5<<20): codes.ResourceExhausted, "\xff": codes.Internal} {
		_, err := p.short.Check(t.Context(), &health.HealthCheckRequest{Service: text})
		assert.Equal(t, want, status.Code(err))
	}
	assert.Empty(t, p.byNetwork)
}

func TestOtherMethodsTakeTheNetwork(t *testing.T) {
	t.Parallel()
	p := newPair(t, "/temporal.", answer)
	_, err := p.short.Check(t.Context(), &health.HealthCheckRequest{})
	require.NoError(t, err)
	assert.True(t, <-p.byNetwork)
}

// stuck starts a call whose handler reports that it was cancelled, and returns only on release.
func stuck(ctx context.Context, t *testing.T) (p *pair, result <-chan error, cancelled <-chan struct{}, release func()) {
	ended, heard, released := make(chan error, 1), make(chan struct{}), make(chan struct{})
	p = newPair(t, "/grpc.", func(ctx context.Context, _ *health.HealthCheckRequest) (*health.HealthCheckResponse, error) {
		<-ctx.Done()
		close(heard)
		<-released
		return nil, ctx.Err()
	})
	go func() {
		_, err := p.short.Check(ctx, &health.HealthCheckRequest{})
		ended <- err
	}()
	require.False(t, <-p.byNetwork)
	return p, ended, heard, func() { close(released) }
}

func TestACallerDoesNotWaitForAHandlerThatIsStuck(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	_, result, cancelled, release := stuck(ctx, t)
	defer release()
	cancel()
	assert.Equal(t, codes.Canceled, status.Code(<-result))
	<-cancelled
}

func TestCloseEndsTheCallsAndWaitsForTheirHandlers(t *testing.T) {
	t.Parallel()
	p, result, cancelled, release := stuck(t.Context(), t)
	closed := make(chan struct{})
	go func() {
		p.shortcut.Close()
		close(closed)
	}()
	assert.Equal(t, codes.Unavailable, status.Code(<-result))
	<-cancelled
	_, err := p.short.Check(t.Context(), &health.HealthCheckRequest{Service: "first"})
	require.NoError(t, err)
	assert.True(t, <-p.byNetwork)
	select {
	case <-closed:
		t.Error("Close has not waited")
	default:
	}
	release()
	<-closed
}
