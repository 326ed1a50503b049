package shortcut

import (
	"context"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// An exchange is one call. To its handler it is the [grpc.ServerTransportStream].
type exchange struct {
	method string
	done   chan struct{} // closed once reply and err are set
	reply  []byte
	err    error

	mu              sync.Mutex
	header, trailer metadata.MD
}

func (x *exchange) serve(ctx context.Context, handler grpc.UnaryHandler, sent []byte, request proto.Message) {
	defer close(x.done)
	if err := proto.Unmarshal(sent, request); err != nil {
		x.err = garbled(err)
		return
	}
	reply, err := handler(ctx, request)
	if err != nil {
		refusal, ok := status.FromError(err)
		if !ok {
			refusal = status.FromContextError(err)
		}
		x.err = refusal.Err()
		return
	}
	message, _ := reply.(proto.Message)
	x.reply, err = proto.Marshal(message)
	x.err = garbled(err)
}

func (x *exchange) deliver(reply proto.Message, options []grpc.CallOption) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, option := range options {
		switch o := option.(type) {
		case grpc.HeaderCallOption:
			*o.HeaderAddr = x.header.Copy()
		case grpc.TrailerCallOption:
			*o.TrailerAddr = x.trailer.Copy()
		}
	}
	if x.err != nil {
		return x.err
	}
	return garbled(proto.Unmarshal(x.reply, reply))
}

// garbled is gRPC's answer to a message that cannot be encoded or decoded.
func garbled(err error) error {
	if err == nil {
		return nil
	}
	return status.Error(codes.Internal, err.Error())
}

func (x *exchange) Method() string { return x.method }

func (x *exchange) SendHeader(md metadata.MD) error { return x.SetHeader(md) }

func (x *exchange) SetHeader(md metadata.MD) error { return x.add(&x.header, md) }

func (x *exchange) SetTrailer(md metadata.MD) error { return x.add(&x.trailer, md) }

func (x *exchange) add(to *metadata.MD, md metadata.MD) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	*to = metadata.Join(*to, md)
	return nil
}
