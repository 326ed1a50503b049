package roles

import (
	"encoding/json"

	"github.com/baton/baton/policy"
)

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

// Layers returns the indexes of the plan's steps, each in the layer after the
// last of its dependencies.
func (s *Snapshot) Layers() ([][]int, error) {
	layers, err := policy.Layers(graph(s.Plan))
	if err != nil {
		return nil, err
	}
	return layers, nil
}

func graph(steps []Step) (ids []string, deps [][]string) {
	for _, step := range steps {
		ids, deps = append(ids, step.ID), append(deps, step.DependsOn)
	}
	return ids, deps
}
