package temporaldev

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/google/renameio/v2"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"
)

const (
	loopback    = "127.0.0.1"
	defaultGRPC = 7233
	defaultUI   = 8233
	portsFile   = "ports.json"
)

// ports are the two that people know. They are remembered, so that a link to a
// trace and an exported address outlive a restart.
type ports struct {
	GRPC int `json:"grpc"`
	UI   int `json:"ui"`
}

// lastPorts returns the ports of the last start, or else the defaults. The file
// is only a preference, so one that cannot be read is no error.
func lastPorts(dir string) ports {
	p := ports{GRPC: defaultGRPC, UI: defaultUI}
	if data, err := os.ReadFile(filepath.Join(dir, portsFile)); err == nil {
		_ = json.Unmarshal(data, &p)
	}
	return p
}

func (p ports) save(dir string) error {
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, portsFile), data, 0o600)
}

// services has the gRPC port of each of the server's services.
type services map[primitives.ServiceName]int

// servicePorts finds a free port for each service.
func servicePorts(lastFrontend int) (services, error) {
	found := services{}
	for _, name := range temporal.DefaultServices {
		service := primitives.ServiceName(name)
		var preferred []int
		if service == primitives.FrontendService {
			preferred = []int{lastFrontend, defaultGRPC}
		}
		l, port, err := listen(preferred...)
		if err != nil {
			return nil, err
		}
		// Each stays open until all are found, so that no two are the same.
		defer func() { _ = l.Close() }()
		found[service] = port
	}
	return found, nil
}

func (s services) frontend() int { return s[primitives.FrontendService] }

func (s services) hosts() map[primitives.ServiceName]static.Hosts {
	hosts := map[primitives.ServiceName]static.Hosts{}
	for name, port := range s {
		hosts[name] = static.SingleLocalHost(address(port))
	}
	return hosts
}

// listen opens the first of the preferred ports that is free, or else any port.
func listen(preferred ...int) (l net.Listener, port int, err error) {
	for _, port := range append(preferred, 0) {
		if l, err = net.Listen("tcp", address(port)); err == nil {
			return l, l.Addr().(*net.TCPAddr).Port, nil
		}
	}
	return nil, 0, err
}

// listenTwice is listen on both loopback addresses. A browser tries either for a
// name under .localhost, so whoever held the other would get its requests.
func listenTwice(preferred ...int) (listeners []net.Listener, port int, err error) {
	const attempts = 5
	for _, want := range append(preferred, make([]int, attempts)...) {
		v4, port, err := listen(want)
		if err != nil {
			return nil, 0, err
		}
		if want == 0 || port == want {
			v6, err := net.Listen("tcp", net.JoinHostPort("::1", strconv.Itoa(port)))
			if err == nil {
				return []net.Listener{v4, v6}, port, nil
			} else if !errors.Is(err, syscall.EADDRINUSE) { // the machine has no IPv6
				return []net.Listener{v4}, port, nil
			}
		}
		_ = v4.Close()
	}
	return nil, 0, errPortTaken
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }
