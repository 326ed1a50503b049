package temporaldev

import (
	"go.temporal.io/server/common"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/resource"
	"go.uber.org/fx"
	"google.golang.org/grpc"

	"github.com/baton/baton/temporal-dev/internal/shortcut"
)

// ownMethods leaves out gRPC's health check, which every service has.
const ownMethods = "/temporal."

// withShortcut has the services of the next server that is built call each other through s. The server
// takes no option for that, but each service is wired from this variable. restore puts it back.
func withShortcut(s *shortcut.Shortcut) (restore func()) {
	usual := resource.DefaultOptions
	resource.DefaultOptions = fx.Options(usual,
		fx.Decorate(func(f common.RPCFactory) common.RPCFactory { return shortcutServers{f, s} }),
		fx.Decorate(func(options map[primitives.ServiceName][]grpc.DialOption) map[primitives.ServiceName][]grpc.DialOption {
			for _, callee := range []primitives.ServiceName{primitives.HistoryService, primitives.MatchingService} {
				options[callee] = append(options[callee], s.DialOption())
			}
			return options
		}),
	)
	return func() { resource.DefaultOptions = usual }
}

// shortcutServers adds to the options that come first in each service's gRPC server.
type shortcutServers struct {
	common.RPCFactory
	shortcut *shortcut.Shortcut
}

func (f shortcutServers) GetFrontendGRPCServerOptions() ([]grpc.ServerOption, error) {
	options, err := f.RPCFactory.GetFrontendGRPCServerOptions()
	return append(options, f.shortcut.ServerOption()), err
}

func (f shortcutServers) GetInternodeGRPCServerOptions() ([]grpc.ServerOption, error) {
	options, err := f.RPCFactory.GetInternodeGRPCServerOptions()
	return append(options, f.shortcut.ServerOption(), grpc.ChainUnaryInterceptor(markRepeatable)), err
}

// Shortcut lets a client in this process call the server without the network. It must come after
// the client's other interceptors.
func (s *Server) Shortcut() grpc.DialOption { return s.shortcut.DialOption() }
