package api

// TodoUpdate changes a task's list of todos, for its agent or for a person.
const TodoUpdate = "todo" // TodoChange

// Limits of a list of todos.
const (
	MaxTodos     = 200
	MaxTodoBytes = 1000
)

// TodoStatus is where a todo stands.
type TodoStatus string

// The statuses of a todo.
const (
	TodoPending    TodoStatus = "pending"
	TodoInProgress TodoStatus = "in_progress"
	TodoDone       TodoStatus = "done"
	TodoBlocked    TodoStatus = "blocked"
)

// Todo is an item of a task's own plan. It outlives the agent's context.
type Todo struct {
	ID        int        `json:"id"`
	Content   string     `json:"content"`
	Status    TodoStatus `json:"status"`
	DependsOn []int      `json:"depends_on"`

	// The rest is filled in for readers, from the helper that is linked to it.
	TaskID     string     `json:"task_id,omitempty"`
	TaskStatus Status     `json:"task_status,omitempty"`
	Suggested  TodoStatus `json:"suggested_status,omitempty"`
}

// TodoChange adds todos, or changes or deletes one.
type TodoChange struct {
	Attempt int    `json:"attempt,omitempty"` // zero for a person
	Request string `json:"request,omitempty"` // a repeated one changes nothing

	Add []Todo `json:"add,omitempty"`

	ID        int        `json:"id,omitempty"`
	Delete    bool       `json:"delete,omitempty"`
	Content   *string    `json:"content,omitempty"`
	Status    TodoStatus `json:"status,omitempty"`
	DependsOn *[]int     `json:"depends_on,omitempty"`
}
