package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestPlain(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"\x1b[31mred\x1b[0m":      "red",
		"a\x1b]52;c;aGk=\x07b":    "ab",
		"over\rwrite\b\x00\u009b": "overwrite",
		"a\u202eb\u2066c":         "abc",
		"raw \x9b byte":           "raw \ufffd byte",
		"café 日本語 👩‍💻\n\tok":      "café 日本語 👩‍💻\n\tok",
	} {
		assert.Equal(t, want, plain(text))
	}
}

func TestProgressSaysEachChangeOnce(t *testing.T) {
	t.Parallel()
	var p progress
	root := api.Task{ID: "a", Role: "lead", Title: "Fix it", Status: api.StatusRunning, Doing: "Read\nx.go", Warnings: []string{"dirty"}}
	assert.Equal(t, []string{"a warning: dirty", "a running [lead] Fix it", "a > Read x.go"}, p.news(root))
	assert.Empty(t, p.news(root))

	root.Status, root.Doing = api.StatusWaiting, ""
	root.Children = []api.Task{{ID: "a.1-dev", Role: "dev", Title: "Part", Status: api.StatusPending, WaitingOn: "a free slot"}}
	assert.Equal(t, []string{"a waiting", "a.1-dev pending (on a free slot) [dev] Part"}, p.news(root))

	root.Status, root.Code = api.StatusFailed, api.CodeChildFailed
	root.Children[0].Status, root.Children[0].Code = api.StatusFailed, api.CodeAgentFailed
	assert.Equal(t, []string{"a.1-dev failed (agent-failed)", "a failed (child-failed)"}, p.news(root))
}

func TestWriteTree(t *testing.T) {
	t.Parallel()
	leaf := func(id string, children ...api.Task) api.Task {
		return api.Task{ID: id, Role: "dev", Status: api.StatusDone, Title: "x\ty\x1b[2J", Children: children}
	}
	var out bytes.Buffer
	writeTree(&out, leaf("a", leaf("b", leaf("c")), leaf("d")))
	assert.Equal(t, `ID       ROLE  STATUS  COST   TITLE
a        dev   done    $0.00  x y
├─ b     dev   done    $0.00  x y
│  └─ c  dev   done    $0.00  x y
└─ d     dev   done    $0.00  x y
`, out.String())
}

func TestReportKeepsAPipedResultExact(t *testing.T) {
	t.Parallel()
	var stdout, stderr bytes.Buffer
	a := &app{Options: Options{Stdout: &stdout, Stderr: &stderr}}
	task := api.Task{ID: "a", Status: api.StatusDone, Text: "\x1b[1mbold\r\nend", Branch: "baton/a", Usage: api.TaskUsage{USD: 0.42, Tokens: 7}}
	require.NoError(t, a.report(task))
	assert.Equal(t, task.Text, stdout.String())
	assert.Equal(t, "\nStatus: done\nBranch: baton/a\nCost:   $0.42 (7 tokens)\n"+
		"Review it with `baton diff a`, and take it with `baton merge a`.\n", stderr.String())

	task.Status = api.StatusUnfinished
	assert.Equal(t, exitError(exitFailed), a.report(task))
}

func TestShellWord(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "a.1-dev", shellWord("a.1-dev"))
	assert.Equal(t, `'it'\''s $HOME'`, shellWord("it's $HOME"))
	assert.Equal(t, "-- -x", shellWord("-x"))
}

func TestEventsAreOneDocumentHoweverTheyEnd(t *testing.T) {
	t.Parallel()
	broken := errors.New("broken")
	for _, c := range []struct {
		events    int
		end, want error
	}{{0, nil, nil}, {2, nil, nil}, {0, context.Canceled, nil}, {1, context.Canceled, nil}, {1, broken, broken}} {
		var stdout bytes.Buffer
		a := &app{Options: Options{Stdout: &stdout}, json: true}
		err := a.printEvents(func(visit func(api.Event) error) error {
			for range c.events {
				require.NoError(t, visit(api.Event{Text: "x"}))
			}
			return c.end
		})
		assert.Equal(t, c.want, err)
		assert.Equal(t, c.want == nil, a.json, "an error must not follow the list on stdout")
		var events []api.Event
		require.NoError(t, json.Unmarshal(stdout.Bytes(), &events))
		assert.NotNil(t, events)
		assert.Len(t, events, c.events)
	}
}
