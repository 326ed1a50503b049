package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/api"
)

func TestTodoIsSharedWithTheAgent(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("planner", `must todo_create '{"todos": [{"content": "Design"}, {"content": "Build", "depends_on": [1]}, {"content": "Polish"}]}'
mark created; await go
tool todo_list | keep seen
must todo_complete '{"id": 2}'`, "can_spawn: true")
	id := w.detach("--role", "planner", "Plan.")
	todo := func(args ...string) result { return w.baton(append([]string{"todo", "--json", id}, args...)...) }
	w.awaitMark("created")

	assert.Len(t, decode[[]api.Todo](todo().ok()), 3)
	todo("--done", "2").refused(1, api.CodeDependencyOpen)
	for _, bad := range [][]string{
		{"--done", "9"}, {"--set", "1=finished"}, {"--set", "1"}, {"--add", " "}, {"--add", "x", "--depends-on", "9"},
		{"--depends-on", "1"}, {"--done", "1", "--done", "3"},
	} {
		todo(bad...).refused(2, api.CodeBadArgument)
	}
	todo("--done", "1").ok()
	todo("--set", "2=in_progress").ok()
	todo("--add", "Ship, then rest", "--depends-on", "2", "--depends-on", "3").ok()
	want := []api.Todo{
		{ID: 1, Content: "Design", Status: api.TodoDone, DependsOn: []int{}},
		{ID: 2, Content: "Build", Status: api.TodoInProgress, DependsOn: []int{1}},
		{ID: 4, Content: "Ship, then rest", Status: api.TodoPending, DependsOn: []int{2}},
	}
	assert.Equal(t, want, decode[[]api.Todo](todo("--delete", "3").ok()))

	w.mark("go")
	w.wait(id).done()
	assert.Equal(t, want, markedJSON[struct{ Todos []api.Todo }](w, "seen").Todos)
	want[1].Status = api.TodoDone
	assert.Equal(t, want, decode[[]api.Todo](todo().ok()))
	assert.Regexp(t, `(?m)^4 +pending +2 +Ship, then rest$`, w.baton("todo", id).ok().stdout)
	todo("--add", "More").refused(1, api.CodeTaskEnded)
	w.baton("todo", "--json", "nobody").refused(1, api.CodeUnknownTask)
}
