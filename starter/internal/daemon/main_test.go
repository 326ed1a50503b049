package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/baton/baton/api"
	"github.com/baton/baton/worker/config"
)

// TestMain lets the test binary stand in for baton, so that engines are real
// processes with real locks and signals. Their server and worker are fakes.
func TestMain(m *testing.M) {
	RunningAsBaton()
	if len(os.Args) == 2 && !strings.HasPrefix(os.Args[1], "-") {
		if err := fakeBaton(os.Args[1]); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", api.AsError(err).Code, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	// Keep the developer's own cluster and settings out.
	path, tmp := os.Getenv("PATH"), os.TempDir()
	os.Clearenv()
	if err := errors.Join(os.Setenv("PATH", path), os.Setenv("TMPDIR", tmp), os.Setenv("HOME", "/nonexistent")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func fakeBaton(command string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	home, err := config.FindHome()
	if err != nil {
		return err
	}
	show := func(info Info) error { return json.NewEncoder(os.Stdout).Encode(info) }
	if command == "status" || command == "run" {
		c, info, err := Connect(ctx, home, ConnectOptions{Start: command == "run", Warn: func(s string) { fmt.Fprintln(os.Stderr, s) }})
		if err != nil {
			return err
		}
		c.Close()
		return show(info)
	}
	if command == "detach" {
		info, err := Detach(ctx, home)
		if err != nil {
			return err
		}
		return show(info)
	}

	h := testHome{home}
	o := UpOptions{Logger: slog.Default(), Ready: show}
	o.Work = func(_ context.Context, _ client.Client, _ Info, bin string) (func(), error) {
		h.record("worker started")
		h.put("bin", bin)
		h.put("environ", strings.Join(os.Environ(), "\n"))
		if h.get("want-agent") != "" {
			agent := exec.Command("sleep", "600")
			if err := agent.Start(); err != nil {
				return nil, err
			}
			h.put("agent", fmt.Sprint(agent.Process.Pid))
		}
		return func() { h.record("worker stopped") }, nil
	}
	if command == "up" {
		o.Embed = func(ctx context.Context, o EmbedOptions) (Server, error) {
			if cause := h.get("fail"); cause != "" {
				return nil, errors.New(cause)
			}
			h.record("server started")
			if h.get("hang") != "" {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			return serve(func() { h.record("server stopped") }, grpc.Creds(credentials.NewTLS(o.TLS)))
		}
	}
	return Up(ctx, home, o)
}

// fakeServer answers the one call that a client makes when it dials.
type fakeServer struct {
	workflowservice.UnimplementedWorkflowServiceServer
	address string
	stop    func()
}

func serve(stopped func(), opts ...grpc.ServerOption) (*fakeServer, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	g := grpc.NewServer(opts...)
	s := &fakeServer{address: l.Addr().String(), stop: func() { g.Stop(); stopped() }}
	workflowservice.RegisterWorkflowServiceServer(g, s)
	go func() { _ = g.Serve(l) }()
	return s, nil
}

func (*fakeServer) GetSystemInfo(context.Context, *workflowservice.GetSystemInfoRequest) (*workflowservice.GetSystemInfoResponse, error) {
	return &workflowservice.GetSystemInfoResponse{}, nil
}
func (*fakeServer) FailOrphans(context.Context, workflowservice.WorkflowServiceClient, string) error {
	return nil
}
func (s *fakeServer) Address() string         { return s.address }
func (*fakeServer) Namespace() string         { return "default" }
func (*fakeServer) Shortcut() grpc.DialOption { return grpc.EmptyDialOption{} }
func (*fakeServer) UI() string                { return "http://ui.invalid" }
func (s *fakeServer) Stop() error             { s.stop(); return nil }

// testHome is a home through whose files a test and its fakes talk.
type testHome struct{ config.Home }

func newHome(t *testing.T) testHome {
	dir := t.TempDir()
	h := testHome{config.Home{ConfigDir: dir, DataDir: dir}}
	t.Cleanup(func() {
		_, err := Down(context.Background(), h.Home)
		require.NoError(t, err)
	})
	return h
}

func (h testHome) put(name, text string) {
	if err := os.WriteFile(filepath.Join(h.DataDir, name), []byte(text), 0o600); err != nil {
		panic(err)
	}
}

func (h testHome) get(name string) string {
	data, _ := os.ReadFile(filepath.Join(h.DataDir, name))
	return string(data)
}

func (h testHome) record(event string) { h.put("events", h.get("events")+event+"\n") }

func (h testHome) command(t *testing.T, name string, env ...string) *exec.Cmd {
	exe, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.Command(exe, name)
	cmd.Env = append(append(os.Environ(), "BATON_HOME="+h.DataDir), env...)
	return cmd
}

// succeed runs a command that prints an Info and nothing else.
func succeed(t *testing.T, cmd *exec.Cmd) (info Info) {
	t.Helper()
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.NoError(t, json.Unmarshal(out, &info), "%s", out)
	return info
}

// refuse runs a command that fails with no-engine, and returns its message.
func refuse(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	require.Error(t, err, "%s", out)
	require.Regexp(t, "^no-engine: ", string(out))
	return string(out)
}

// background starts a command that runs until the test ends, and waits for its Info.
func background(t *testing.T, cmd *exec.Cmd) (info Info) {
	t.Helper()
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	require.NoError(t, json.NewDecoder(out).Decode(&info))
	return info
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, pollInterval)
}
