package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

// installClaude puts a script on the PATH as `claude`. It runs after [prelude].
func (w *world) installClaude(script string) {
	w.t.Helper()
	path := filepath.Join(w.dir, "agents", "claude")
	w.write(path, "#!/bin/sh\n"+fmt.Sprintf(prelude, w.marks)+script+"\n")
	require.NoError(w.t, os.Chmod(path, 0o700))
	w.addPath(filepath.Dir(path))
}

// subscribedClaude stands in for the CLI, which reports a usage limit only under
// a subscription. It is refused if it was launched before the time in the mark "reset".
const subscribedClaude = `
now=$(date +%s)
mark launches "$now"
read -r line
echo '{"type": "system", "subtype": "init", "mcp_servers": [{"name": "baton", "status": "connected"}]}'
await reset
reset=$(cat "$MARKS/reset")
if [ "$now" -lt "$reset" ]; then
	echo '{"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": '"$reset"', "rateLimitType": "five_hour"}}'
	echo '{"type": "result", "subtype": "success", "is_error": true, "api_error_status": 429, "result": "You have hit your limit"}'
	exit 1
fi
echo '{"type": "result", "subtype": "success", "result": "Done."}'
`

const limitedTasks, limitedSlots = 50, 4

// meetUsageLimit queues the tasks, and then has those that got a slot refused
// for the given time.
func meetUsageLimit(t *testing.T, wait time.Duration) (w *world, root string, reset time.Time) {
	t.Helper()
	w = newWorld(t)
	w.installClaude(subscribedClaude)
	w.machineSettings(fmt.Sprintf("worker: {max_agents: %d}", limitedSlots))
	w.settings(fmt.Sprintf("orchestration: {max_tasks: %d, max_concurrent_subagents: %[1]d}", limitedTasks))
	w.write(".baton/roles/coder.yaml", "backend: claude\n")
	w.role("boss", fmt.Sprintf(`for i in $(seq %d); do create "Part $i" coder; done`, limitedTasks), "team: [coder]")
	root = w.detach("--role", "boss", "Go.")
	w.awaitLines("launches", limitedSlots)

	reset = time.Now().Add(wait).Truncate(time.Second)
	staged := filepath.Join(w.dir, "reset")
	w.write(staged, fmt.Sprintln(reset.Unix()))
	require.NoError(t, os.Rename(staged, filepath.Join(w.marks, "reset")))
	return w, root, reset
}

func TestUsageLimitParksTheBackend(t *testing.T) {
	t.Parallel()
	w, root, reset := meetUsageLimit(t, time.Hour)
	w.role("script", "echo ran")
	w.awaitTask(root, "every task to say why it waits", func(root api.Task) bool {
		return limitedTasks == lo.CountBy(root.Children, func(child api.Task) bool {
			return child.Status == api.StatusPending && strings.Contains(child.WaitingOn, "usage limit of claude, until "+reset.UTC().Format(time.RFC3339))
		})
	})

	for _, restart := range []func(){func() {}, w.killEngine, func() { w.baton("down").ok() }} {
		restart()
		late := w.detach("--role", "coder", "One more.")
		w.awaitTask(late, "a new task to be held", func(task api.Task) bool { return strings.Contains(task.WaitingOn, "usage limit") })
		assert.Equal(t, "ran\n", w.run("--role", "script", "Go.").done().Text)

		parked := decode[api.Holds](w.baton("status", "--json").ok()).Parked
		require.Len(t, parked, 1)
		assert.Equal(t, api.BackendClaude, parked[0].Backend)
		assert.WithinDuration(t, reset, parked[0].Until, 0)
		assert.Regexp(t, "claude.*until.*"+reset.Local().Format(":04:05"), w.baton("status").ok().stdout)
		assert.Len(t, w.lines("launches"), limitedSlots)
	}
}

func TestUsageLimitEndsAtItsResetTime(t *testing.T) {
	t.Parallel()
	w, id, reset := meetUsageLimit(t, 20*time.Second)
	w.awaitTask(id, "the refusals", func(root api.Task) bool {
		held := lo.CountBy(root.Children, func(child api.Task) bool { return strings.Contains(child.WaitingOn, "usage limit") })
		return held == limitedTasks || time.Now().After(reset)
	})
	w.killEngine()

	root := w.wait(id).done()

	assert.Len(t, root.Children, limitedTasks)
	early := lo.CountBy(w.lines("launches"), func(at string) bool { return lo.Must(strconv.ParseInt(at, 10, 64)) < reset.Unix() })
	assert.Equal(t, limitedSlots, early, "launches before the reset")
}
