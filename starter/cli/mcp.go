package cli

import (
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/baton/baton/starter/internal/mcpserver"
)

func (a *app) mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Let your own agent start and steer tasks, over MCP",
		Long: `Serve MCP on stdin and stdout, so that your own Claude Code or Codex can start, watch,
nudge, answer and cancel the project's tasks, and file issues. They go on after it exits.`,
		Example: `  claude mcp add baton -- baton mcp
  codex mcp add baton -- baton mcp`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.json = false // Stdout is the protocol's alone, even for an error.
			home, project, err := a.homeAndProject()
			if err != nil {
				return err
			}
			server, err := mcpserver.New(home, project)
			if err != nil {
				return err
			}
			if isTerminal(a.Stdout) {
				a.note("This waits for an MCP client; Ctrl-C ends it. `baton mcp --help` shows how to add it to your agent.")
			}
			session, err := server.Connect(cmd.Context(), &mcp.IOTransport{Reader: io.NopCloser(a.Stdin), Writer: keepOpen{a.Stdout}}, nil)
			if err != nil {
				return err
			}
			// A signal does not wait for the calls under way, which may be long waits.
			ended := make(chan error, 1)
			go func() { ended <- session.Wait() }()
			select {
			case err = <-ended:
			case <-cmd.Context().Done():
			}
			return err
		},
	}
}

type keepOpen struct{ io.Writer }

func (keepOpen) Close() error { return nil }
