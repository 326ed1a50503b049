package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func (w *world) followUp(args ...string) result {
	w.t.Helper()
	return w.baton(append([]string{"continue", "--json"}, args...)...)
}

func TestContinueKeepsTheBranchAndAddsABudget(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("maker", `must report_usage '{"usd": 0.5}'; `+fileMaker)
	first := w.run("--role", "maker", "--budget", "2", "one").done()
	id := first.ID

	second := w.followUp(id, "two", "--budget", "1").done()
	assert.Equal(t, id, second.ID)
	assert.Equal(t, first.Branch, second.Branch)
	assert.Equal(t, "README.md one two\n", second.Text)
	assert.InDelta(t, 1.5, second.Grant.Budget, 1e-9)

	assert.InDelta(t, 3, w.followUp(id, "slow", "--detach").ok().task().Grant.Budget, 1e-9, "what it spent, and its first budget")
	w.awaitMark("slow")
	assert.Contains(t, w.followUp(id, "three").refused(1, api.CodeNotAllowed), "has not ended")
	w.cancel(id)

	last := w.followUp(id, "three").done()
	assert.Equal(t, []string{"README.md", "one", "slow", "three", "two"}, w.branchFiles(first.Branch))
	assert.InDelta(t, 2, last.Usage.USD, 1e-9)
	w.awaitTasks(1)
	w.followUp(id, " ").refused(2, api.CodeBadArgument)
	w.followUp(id, "x", "--budget", "-1").refused(2, api.CodeBadArgument)
	w.followUp("nobody", "x").refused(1, api.CodeUnknownTask)
}

func TestContinueAfterAFanOut(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("maker", `name=$(cat); mark made "$name"; [ "$name" != bad ]; echo "$name" >"$name"; echo "made $name"`)
	w.role("boss", `for name in $(cat); do if [ "$name" = look ]; then echo *; else create "$name" maker >/dev/null; fi; done`,
		"team: [maker]", "max_tasks: 2")
	first := w.run("--role", "boss", "one bad").ended(api.StatusFailed, api.CodeChildFailed)
	assert.Contains(t, w.followUp(first.Children[0].ID, "x").refused(1, api.CodeNotAllowed), first.ID)

	second := w.followUp(first.ID, "two three").done()
	require.Len(t, second.Children, 4)
	assert.Contains(t, second.Text, "made three")
	assert.NotContains(t, second.Text, "made one")
	assert.Equal(t, "README.md one three two\n", w.followUp(first.ID, "look").done().Text)
	assert.ElementsMatch(t, []string{"one", "bad", "two", "three"}, w.lines("made"), "nothing ran again")
}

func TestContinueWaitsForTheNotifyCommand(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.settings(fmt.Sprintf(`notify: "cd '%s'; [ -e notified ] || { echo >notified; sleep 2; }"`, w.marks))
	w.role("maker", fileMaker)
	id := w.detach("--role", "maker", "one")
	w.awaitMark("notified")

	assert.Equal(t, "README.md one two\n", w.followUp(id, "two").done().Text)
}

func TestContinueKeepsTheVerifyFlag(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("maker", `name=$(head -c 4); case $name in good) echo >good;; drop) rm good;; esac`)
	id := w.run("--role", "maker", "--verify", "test -e good", "good").done().ID
	w.followUp(id, "drop").ended(api.StatusFailed, api.CodeVerifyFailed)

	w.run("--role", "maker", "--verify", " ", "good").refused(2, api.CodeBadArgument)
	w.write(w.dir+"/tasks.yaml", "tasks: [{role: maker, prompt: good}, {role: maker, prompt: idle}]")
	tasks := decode[[]api.Task](w.run("--file", w.dir+"/tasks.yaml", "--verify", "test -e good").exits(1))
	assert.Equal(t, []ending{isDone, {api.StatusFailed, api.CodeVerifyFailed}}, endings(tasks))
	w.write(w.dir+"/plan.yaml", "steps: [{id: a, role: maker, prompt: idle}]")
	w.run("--file", w.dir+"/plan.yaml", "--verify", "test -e good").ended(api.StatusFailed, api.CodeVerifyFailed)
}
