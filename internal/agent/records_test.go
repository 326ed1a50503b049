package agent

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/roles"
)

// An agent can write where its CLI keeps conversations, and the worker, which is
// not confined, reads and restores them there.
func TestLinksAmongConversationsAreNotFollowed(t *testing.T) {
	t.Parallel()
	const id = "0badc0de-0000-4000-8000-000000000000"
	for name, cli := range map[string]struct {
		file    func(Turn) string
		read    func(Turn) []byte
		restore func(Turn)
	}{
		"claude": {
			file: func(turn Turn) string { return ".claude/projects/" + conversationsOf(turn).here + "/" + id + ".jsonl" },
			read: func(turn Turn) []byte { return conversationsOf(turn).latest(Conversation{ID: id}).Data },
			restore: func(turn Turn) {
				conversationsOf(turn).dropIfUnused(id)
				_, _ = conversationsOf(turn).restore(turn.Conversation)
			},
		},
		"codex": {
			file: func(Turn) string {
				return ".codex/sessions/" + time.Now().Format("2006/01/02") + "/rollout-0-" + id + ".jsonl"
			},
			read: func(turn Turn) []byte {
				_, data, _, _ := rolloutsOf(turn).newest(Conversation{ID: id})
				return data
			},
			restore: func(turn Turn) { _, _ = rolloutsOf(turn).origin(turn) },
		},
		"gemini": {
			file: func(turn Turn) string {
				place := geminiProjectDir(filepath.Join(geminiDir(turn.Env), "tmp"), turn.Dir)
				return ".gemini/tmp/" + filepath.Base(place) + "/chats/session-0-" + id[:8] + ".jsonl"
			},
			read: func(turn Turn) []byte {
				_, data := gemini{}.archive(turn).read(id)
				return data
			},
			restore: func(turn Turn) { _ = gemini{}.archive(turn).restore(id, turn.Conversation.Data, id) },
		},
	} {
		for _, link := range []string{"none", "file", "directory"} {
			t.Run(name+"/"+link, func(t *testing.T) {
				t.Parallel()
				home, outside := t.TempDir(), t.TempDir()
				turn, _ := newTurn(t, roles.Role{})
				turn.Env, turn.Conversation = []string{"HOME=" + home}, Conversation{ID: id, Data: []byte("saved\n")}
				file := filepath.Join(home, cli.file(turn))
				secret, content := filepath.Join(outside, filepath.Base(file)), "secret of "+id+"\n"
				require.NoError(t, os.WriteFile(secret, []byte(content), 0o600))
				require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
				switch link {
				case "none":
					require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
				case "file":
					require.NoError(t, os.Symlink(secret, file))
				case "directory":
					require.NoError(t, os.Remove(filepath.Dir(file)))
					require.NoError(t, os.Symlink(outside, filepath.Dir(file)))
				}

				assert.Equal(t, link == "none", len(cli.read(turn)) > 0)
				cli.restore(turn)

				left, _ := filepath.Glob(outside + "/*")
				assert.Equal(t, []string{secret}, left)
				after, _ := os.ReadFile(secret)
				assert.Equal(t, content, string(after))
			})
		}
	}
}
