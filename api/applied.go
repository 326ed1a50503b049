package api

// Applied reports what applying a project's files changed. Its lists are never nil.
type Applied struct {
	Project  string          `json:"project"`
	Changes  []AppliedChange `json:"changes"`
	Warnings []string        `json:"warnings"`
}

// AppliedChange is one difference between the engine before and after.
type AppliedChange struct {
	Action string `json:"action"` // added, changed or removed; for the board, revived
	Kind   string `json:"kind"`   // setting, member, dispatcher, listener or board
	Name   string `json:"name"`
	Detail string `json:"detail,omitempty"`
}
