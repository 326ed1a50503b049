package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/samber/lo"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/starter/internal/daemon"
	"github.com/baton/baton/worker/config"
)

// examineEngine checks the engine without starting it.
func examineEngine(ctx context.Context, home config.Home, settings config.Settings, installed []agent.CLI) []finding {
	c, info, err := daemon.Connect(ctx, home, daemon.ConnectOptions{})
	if errors.Is(err, daemon.ErrNotRunning) {
		return []finding{found("engine", findingOK, "not running; the first command that needs it starts it")}
	} else if err != nil {
		return []finding{found("engine", findingFailed, "%v", err)}
	}
	defer c.Close()
	if info.PID == 0 {
		return []finding{examineCluster(ctx, c, info)}
	}
	return compareEngine(info, daemon.KeyNames(os.Environ(), settings.KeyVariables()), installed)
}

func examineCluster(ctx context.Context, c client.Client, info daemon.Info) finding {
	queue, err := c.DescribeTaskQueue(ctx, api.TaskQueue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	switch {
	case err != nil:
		return found("engine", findingFailed, "the cluster at %s: %v; check TEMPORAL_NAMESPACE and your credentials", info.Address, err)
	case len(queue.GetPollers()) == 0:
		return found("engine", findingWarning, "the cluster at %s has no worker, so tasks would wait; start `baton-worker`", info.Address)
	}
	return found("engine", findingOK, "the cluster at %s has a worker", info.Address)
}

// compareEngine reports what this shell has and the engine, which keeps the
// environment that it started with, lacks.
func compareEngine(info daemon.Info, shellKeys []string, installed []agent.CLI) []finding {
	const remedy = "run `baton down`, then `baton up --detach` in this shell"
	findings := []finding{found("engine", findingOK, "running at %s (pid %d)", info.Address, info.PID)}
	if warning := info.BuildWarning(); warning != "" {
		findings = append(findings, found("build", findingWarning, "%s", warning))
	}
	if lacking := lo.Without(shellKeys, info.Keys...); len(lacking) > 0 {
		findings = append(findings, found("keys", findingWarning,
			"this shell has %s and the running engine does not; %s", strings.Join(lacking, ", "), remedy))
	}
	for _, cli := range installed {
		if _, err := cli.Find(info.Path); err != nil {
			findings = append(findings, found("path", findingWarning, "%s is not on the running engine's PATH, which the tasks of boards and listeners have; %s", cli.Command[0], remedy))
		}
	}
	return findings
}
