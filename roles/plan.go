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
