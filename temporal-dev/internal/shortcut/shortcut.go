// Package shortcut hands a gRPC call to its handler when both are in one process. The
// call passes the same interceptors at both ends, and is spared HTTP/2, TLS and the kernel.
//
// gRPC shows a method's handler only to an interceptor. So the first call of each method
// goes over the network, and the server's end of it keeps the handler for the rest.
package shortcut

import (
	"context"
	"strings"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// maxRequest is well below any server's limit, so it is gRPC that refuses a request as too large.
const maxRequest = 1 << 20

// A Shortcut joins some clients to some servers. Each client must be connected to the
// one server that has the methods which it calls.
type Shortcut struct {
	prefix string
	closed context.Context
	close  context.CancelFunc

	mu       sync.RWMutex
	handlers map[string]grpc.UnaryHandler // by method
	running  sync.WaitGroup
}

// New returns a shortcut for the methods whose full names begin with prefix.
func New(prefix string) *Shortcut {
	s := &Shortcut{prefix: prefix, handlers: map[string]grpc.UnaryHandler{}}
	s.closed, s.close = context.WithCancel(context.Background())
	return s
}

// ServerOption must come before a server's other interceptors.
func (s *Shortcut) ServerOption() grpc.ServerOption { return grpc.ChainUnaryInterceptor(s.learn) }

// DialOption must come after a client's other interceptors.
func (s *Shortcut) DialOption() grpc.DialOption { return grpc.WithChainUnaryInterceptor(s.call) }

// Close ends the calls that are under way as a lost connection would, and waits for their
// handlers. Later calls go over the network. Call it before the servers stop, since they
// wait only for the calls that they know of.
func (s *Shortcut) Close() {
	s.mu.Lock()
	s.close()
	s.mu.Unlock()
	s.running.Wait()
}

func (s *Shortcut) learn(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	if strings.HasPrefix(info.FullMethod, s.prefix) {
		s.mu.Lock()
		s.handlers[info.FullMethod] = handler
		s.mu.Unlock()
	}
	growStack()
	return handler(ctx, request)
}

func (s *Shortcut) call(ctx context.Context, method string, request, reply any, cc *grpc.ClientConn, overNetwork grpc.UnaryInvoker, options ...grpc.CallOption) error {
	// Both ends change their messages, so each has its own copy.
	sent, err := proto.Marshal(request.(proto.Message))
	if err != nil || len(sent) > maxRequest || ctx.Err() != nil {
		return overNetwork(ctx, method, request, reply, cc, options...)
	}
	x := &exchange{method: method, done: make(chan struct{})}
	served, cancel := s.contextFor(ctx, x)
	defer cancel()
	received := request.(proto.Message).ProtoReflect().New().Interface()
	if !s.start(method, func(handler grpc.UnaryHandler) { x.serve(served, handler, sent, received) }) {
		return overNetwork(ctx, method, request, reply, cc, options...)
	}
	select {
	case <-x.done:
		return x.deliver(reply.(proto.Message), options)
	case <-ctx.Done():
		return status.FromContextError(ctx.Err()).Err()
	case <-s.closed.Done():
		return status.Error(codes.Unavailable, "the server is stopping")
	}
}

// start runs serve beside the caller, who need not wait for a handler that is stuck.
// It reports false if the method has to go over the network.
func (s *Shortcut) start(method string, serve func(grpc.UnaryHandler)) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	handler := s.handlers[method]
	if handler == nil || s.closed.Err() != nil {
		return false
	}
	s.running.Go(func() {
		growStack()
		serve(handler)
	})
	return true
}

// contextFor gives a handler what would reach it of its caller's context: the deadline and the metadata.
func (s *Shortcut) contextFor(caller context.Context, x *exchange) (context.Context, context.CancelFunc) {
	md, _ := metadata.FromOutgoingContext(caller)
	ctx := grpc.NewContextWithServerTransportStream(metadata.NewIncomingContext(context.Background(), metadata.Join(md)), x)
	if deadline, ok := caller.Deadline(); ok {
		return context.WithDeadline(ctx, deadline)
	}
	return context.WithCancel(ctx)
}

// growStack makes room for a handler while the stack is still short. Left to itself, the
// runtime would copy it several times on the way down, each time with more frames to adjust.
//
//go:noinline
func growStack() {
	var room [48 << 10]byte
	keep(room[:])
}

//go:noinline
func keep([]byte) {}
