package listener

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
)

func shell(script string) roles.Listener {
	return roles.Listener{Source: api.SourceShell, Command: []string{"sh", "-c", script}, Timeout: time.Minute, AllowOverlap: true}
}

func TestEachNewLineGetsOneTask(t *testing.T) {
	t.Parallel()
	f := apply(t, shell(`printf '\357\273\277one\r\n\n two \none\n'; [ ! -e again ] || echo three; touch again`))
	assert.Len(t, f.fire().Started, 2)
	assert.Len(t, f.fire().Started, 1)
	assert.Empty(t, f.fire().Started)
	assert.Equal(t, []string{"one", "two", "three"}, f.prompts())
	assert.Equal(t, f.listener.Project, f.engine.Runs()[0].Attributes[api.AttrProject], "it is listed before a worker has accepted it")
}

func TestAnEventOutlastsWhatKeepsItsTaskFromStarting(t *testing.T) {
	t.Parallel()
	f := apply(t, shell(`[ ! -e again ] || { echo the service is down >&2; exit 7; }; touch again; echo one`))
	f.engine.Refusal = errors.New("the engine is away")
	assert.True(t, f.fire().Failed)
	assert.Empty(t, f.reserved, "its budget is given back")

	f.engine.Refusal, f.noMoney = nil, true
	assert.Contains(t, f.fire().Waiting, "budget is spent")
	assert.Empty(t, f.prompts())

	f.noMoney = false
	assert.True(t, f.fire().Failed)
	assert.Equal(t, "the command exited with status 7: the service is down", f.report().Error)
	assert.Equal(t, []string{"one"}, f.prompts())
}

func TestTicksDoNotPileUpBehindARunningTask(t *testing.T) {
	t.Parallel()
	f := apply(t, roles.Listener{Source: api.SourceCron})
	require.Len(t, f.fire().Started, 1)
	assert.Contains(t, f.fire().Waiting, "is still running")
	f.reserved = nil
	f.fire()
	assert.Equal(t, []string{f.now.UTC().Format(time.RFC3339)}, f.prompts()[1:])
}

func TestACommandIsStopped(t *testing.T) {
	t.Parallel()
	slow := shell("echo early; sleep 600")
	slow.Timeout = 50 * time.Millisecond
	for why, file := range map[string]roles.Listener{"was stopped after 50ms": slow, "printed more than 1 MiB": shell("yes")} {
		f := apply(t, file)
		assert.Equal(t, api.Fired{Failed: true}, f.fire())
		assert.Contains(t, f.report().Error, why)
	}
}

func TestAWorkerThatStopsLeavesTheFiringToTheNext(t *testing.T) {
	t.Parallel()
	f := apply(t, shell("sleep 600"))
	close(f.stopping)
	_, err := f.try()
	assert.ErrorContains(t, err, errWorkerStopping.Error())
	assert.Zero(t, f.report())
}
