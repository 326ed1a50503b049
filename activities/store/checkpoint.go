package store

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"gocloud.dev/gcerrors"

	"github.com/baton/baton/api"
)

// Checkpoint is the latest word from a task's agent. It is written while a turn
// runs, so it outlives a worker that dies before the workflow hears from it.
type Checkpoint struct {
	Task    string `json:"task"` // its ID
	Root    string `json:"root"`
	Project string `json:"project"`
	Role    string `json:"role"`

	Turn    int       `json:"turn"`
	Attempt int       `json:"attempt"`
	Used    api.Usage `json:"used"`           // by the task's own agent, in all its turns
	Text    string    `json:"text,omitempty"` // the end of what the agent has said in this turn
	// Spent divides the cost and the tokens of Used.
	Spent []Spent `json:"spent,omitempty"`
	// Conflicted lists the files that this turn was given with conflict markers.
	Conflicted []string `json:"conflicted,omitempty"`
	// Conversation is the ID that the agent's conversation had in this attempt.
	Conversation string `json:"conversation,omitempty"`
	// Result is set once the agent has finished the turn, so that a retry
	// reports it and does not do the work again.
	Result *api.TurnResult `json:"result,omitempty"`
}

// Spent is what one task spent on one model in one day.
type Spent struct {
	Day   string    `json:"day"` // in UTC, as 2006-01-02
	Model string    `json:"model"`
	Usage api.Usage `json:"usage"`
}

const checkpointPrefix = "checkpoints/"

func checkpointKey(task string) string { return checkpointPrefix + task + ".json" }

// PutCheckpoint replaces the checkpoint of the task with the given key.
func (s *Store) PutCheckpoint(ctx context.Context, task string, c Checkpoint) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return s.write(ctx, checkpointKey(task), data)
}

// Checkpoint returns the checkpoint of the task with the given key. It is the
// zero value for a task whose agent has not run.
func (s *Store) Checkpoint(ctx context.Context, task string) (Checkpoint, error) {
	var c Checkpoint
	data, err := s.read(ctx, checkpointKey(task))
	if gcerrors.Code(err) == gcerrors.NotFound {
		return c, nil
	} else if err != nil {
		return c, err
	}
	return c, json.Unmarshal(data, &c)
}

// Checkpoints yields the checkpoint of every task whose agent has run. It goes on
// after one that it cannot read.
func (s *Store) Checkpoints(ctx context.Context) iter.Seq2[Checkpoint, error] {
	return func(yield func(Checkpoint, error) bool) {
		keys, err := s.keys(ctx, checkpointPrefix, ".json")
		if err != nil {
			yield(Checkpoint{}, err)
			return
		}
		for _, key := range keys {
			c, err := s.Checkpoint(ctx, strings.TrimSuffix(strings.TrimPrefix(key, checkpointPrefix), ".json"))
			if err != nil {
				err = fmt.Errorf("%s: %w", key, err)
			}
			if !yield(c, err) {
				return
			}
		}
	}
}
