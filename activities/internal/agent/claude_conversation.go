package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/google/renameio/v2"
	"github.com/google/uuid"

	"github.com/baton/baton/activities/internal/process"
)

// conversations is where the CLI keeps its conversation files: below root, in a
// directory for each place that it has run in. It resumes one from any of them.
type conversations struct{ root, here string }

var notInProjectName = regexp.MustCompile(`[^a-zA-Z0-9]`)

func conversationsOf(turn Turn) conversations {
	home, _ := os.UserHomeDir()
	home = cmp.Or(process.Getenv(turn.Env, "HOME"), home)
	config := cmp.Or(process.Getenv(turn.Env, "CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude"))
	if !filepath.IsAbs(config) {
		config = filepath.Join(turn.Dir, config)
	}
	return conversations{
		root: filepath.Join(config, "projects"),
		here: fmt.Sprintf("%.200s", notInProjectName.ReplaceAllString(turn.Dir, "-")),
	}
}

// read returns a conversation's file, or no data and the path that it should have.
func (c conversations) read(id string) (path string, data []byte) {
	path = filepath.Join(c.root, c.here, id+".jsonl")
	if data, err := os.ReadFile(path); err == nil {
		return path, data
	}
	dirs, _ := os.ReadDir(c.root)
	for _, dir := range dirs {
		other := filepath.Join(c.root, dir.Name(), id+".jsonl")
		if data, err := os.ReadFile(other); err == nil {
			return other, data
		}
	}
	return path, nil
}

// restore returns the conversation as the CLI will find it, with nil data if it
// is new or gone. The local file stands if it goes on from the saved one, as it
// does after a kill. If not, another machine has taken a turn since, or it is damaged.
func (c conversations) restore(saved Conversation) (Conversation, error) {
	if err := uuid.Validate(saved.ID); err != nil {
		return saved, fmt.Errorf("conversation ID %q: %w", saved.ID, err)
	}
	path, local := c.read(saved.ID)
	if bytes.HasPrefix(local, saved.Data) {
		return Conversation{ID: saved.ID, Data: local}, nil
	}
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = renameio.WriteFile(path, saved.Data, 0o600)
	}
	if err != nil {
		return saved, fmt.Errorf("restoring the agent's conversation: %w", err)
	}
	return saved, nil
}

// latest returns the conversation after a run that started from the given one.
func (c conversations) latest(from Conversation) Conversation {
	if _, data := c.read(from.ID); len(data) > 0 {
		from.Data = data
	}
	return from
}

// lastStatement returns the totals that the CLI wrote into a conversation file
// when it last exited in good order. A resume counts on from them.
func lastStatement(file []byte) (last statement) {
	const kind = "cost-state"
	for line := range bytes.Lines(file) {
		var entry struct {
			Type       string     `json:"type"`
			ModelUsage modelUsage `json:"modelUsage"`
			Guessed    bool       `json:"hasUnknownModelCost"`
		}
		if bytes.Contains(line, []byte(kind)) && json.Unmarshal(line, &entry) == nil && entry.Type == kind {
			last = entry.ModelUsage.statement(entry.Guessed)
		}
	}
	return last
}
