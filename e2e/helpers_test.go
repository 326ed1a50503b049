package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

var (
	isDone      = ending{Status: api.StatusDone}
	isCancelled = ending{Status: api.StatusCancelled}
	isBlocked   = ending{api.StatusBlocked, api.CodeDependencyFailed}
)

func endings(tasks []api.Task) []ending {
	return lo.Map(tasks, func(task api.Task, _ int) ending { return endingOf(task) })
}

// markedJSON decodes a mark.
func markedJSON[T any](w *world, name string) (v T) {
	w.t.Helper()
	require.NoError(w.t, json.Unmarshal([]byte(w.marked(name)), &v), "the mark %q is %q", name, w.marked(name))
	return v
}

// refusal decodes a mark that holds a tool's refusal.
func (w *world) refusal(name string) api.Error {
	w.t.Helper()
	return markedJSON[api.Error](w, name)
}

// outsideGit returns the same world with a trusted project that is no repository.
func (w *world) outsideGit() *world {
	w.t.Helper()
	plain := w.at(filepath.Join(w.dir, "plain"))
	plain.trust()
	return plain
}

// tasks lists the project's root tasks.
func (w *world) tasks(args ...string) []api.Task {
	w.t.Helper()
	return decode[[]api.Task](w.baton(append([]string{"list", "--json"}, args...)...).ok())
}

// uniqueID is an --id that no other world uses.
func (w *world) uniqueID() string { return filepath.Base(w.dir) }

// digestOf stands for a text that is too long to print when it differs.
func digestOf(text string) string {
	return fmt.Sprintf("%d bytes, %.8x", len(text), sha256.Sum256([]byte(text)))
}
