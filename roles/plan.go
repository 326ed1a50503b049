package roles

import "encoding/json"

// Checks are what a task's result must pass before the task is done.
type Checks struct {
	OutputSchema json.RawMessage `json:"output_schema,omitempty"`
	Verify       []string        `json:"verify,omitempty"` // an argv
}

// Step is a step of a plan. Its checks replace its role's where they are set.
type Step struct {
	ID        string   `json:"id"`
	Role      string   `json:"role"` // the role's own Name
	Prompt    string   `json:"prompt"`
	DependsOn []string `json:"depends_on,omitempty"` // step IDs
	Priority  *int     `json:"priority,omitempty"`   // default: the role's
	Checks
	MaxAttempts int  `json:"max_attempts"` // at least 1
	Approval    bool `json:"approval,omitempty"`
}
