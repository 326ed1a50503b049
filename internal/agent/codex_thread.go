package agent

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

type (
	// codexThreadParams starts, resumes or forks a thread, which is Codex's word
	// for a conversation.
	codexThreadParams struct {
		ThreadID     string `json:"threadId,omitempty"`
		Path         string `json:"path,omitempty"`
		ExcludeTurns bool   `json:"excludeTurns,omitempty"`
		HistoryMode  string `json:"historyMode,omitempty"`

		Cwd          string      `json:"cwd"`
		Model        string      `json:"model,omitempty"`
		Provider     string      `json:"modelProvider"`
		Instructions string      `json:"developerInstructions,omitempty"`
		Approval     string      `json:"approvalPolicy"`
		Permissions  string      `json:"permissions"`
		Config       codexConfig `json:"config"`
	}
	codexThread struct{ ID, Path string }

	codexTurnParams struct {
		ThreadID string      `json:"threadId"`
		TurnID   string      `json:"expectedTurnId,omitempty"`
		Input    []codexText `json:"input"`
	}
	codexText struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
)

// begin takes the server from its start to a turn that is under way.
func (s *codexSession) begin(from codexOrigin, instructions string, staged bool) error {
	user, err := s.greet()
	if err != nil {
		return err
	}
	if err := s.trySandbox(); err != nil {
		return err
	}
	params, err := s.threadParams(user)
	if err != nil {
		return err
	}
	if err := s.chooseSkills(&params); err != nil {
		return err
	}
	if s.fatal != nil {
		return s.fatal
	}
	// Staged hooks are the user's and a trusted project's, under paths that Codex has never seen.
	params.Instructions, params.Config["bypass_hook_trust"] = instructions, staged
	message := s.turn.Message
	if resumed, err := s.open(params, from); err != nil {
		return err
	} else if !resumed {
		message = s.turn.Recap
	} else if err := s.instruct(instructions); err != nil {
		return err
	}

	var started struct{ Turn struct{ ID string } }
	text := cmp.Or(withNudges(message, s.fresh(s.turn.Nudges...)), carryOn)
	err = s.call("turn/start", codexTurnParams{ThreadID: s.thread.ID, Input: []codexText{{"text", text}}}, &started)
	s.turnID = started.Turn.ID
	return refused("begin a turn", err)
}

// greet opens the protocol, and asks what the user has set up.
func (s *codexSession) greet() (user codexUser, err error) {
	type client struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	}
	type capabilities struct {
		Experimental bool `json:"experimentalApi"` // for a thread's path and permissions
	}
	err = s.call("initialize", struct {
		Client       client       `json:"clientInfo"`
		Capabilities capabilities `json:"capabilities"`
	}{client{batonServer, "1"}, capabilities{true}}, nil)
	if err == nil {
		s.send(codexMessage{Method: "initialized"})
		err = s.call("config/read", struct{}{}, &user)
	}
	if err == nil {
		err = s.call("account/read", struct{}{}, &user)
	}
	return user, refused("start", err)
}

// open opens the thread, and reports whether it has a past.
func (s *codexSession) open(params codexThreadParams, from codexOrigin) (resumed bool, err error) {
	var opened struct{ Thread codexThread }
	var damage error
	if from.path != "" {
		past := params
		past.ThreadID, past.Path, past.ExcludeTurns = from.id, from.path, true
		damage = s.call(lo.Ternary(from.fork, "thread/fork", "thread/resume"), past, &opened)
	}
	if resumed = from.path != "" && damage == nil; !resumed {
		// In this mode the file is the whole conversation, and a fork copies it.
		params.HistoryMode = "legacy"
		if err := s.call("thread/start", params, &opened); err != nil { // so the conversation was not at fault
			return false, refused("open a conversation", err)
		}
	}
	switch {
	case damage != nil:
		s.warn("the conversation could not be %s, so the agent started a new one (%v)", lo.Ternary(from.fork, "forked", "resumed"), damage)
	case from.fork && !resumed:
		s.warn("the conversation to fork is gone, so the agent started a new one")
	}
	s.thread = opened.Thread
	s.rollout = rolloutsOf(s.turn).follow(s.thread.Path)
	if s.thread.ID != s.turn.Conversation.ID {
		s.turn.Conversing(s.thread.ID)
	}
	return resumed, nil
}

// instruct gives a thread instructions that differ from those that it began with.
// Codex itself would keep to the old ones.
func (s *codexSession) instruct(instructions string) error {
	if instructions == "" || s.rollout.holds("developer", func(text string) bool { return strings.Contains(text, instructions) }) {
		return nil
	}
	return refused("take new instructions", s.call("thread/inject_items", struct {
		ThreadID string        `json:"threadId"`
		Items    []rolloutItem `json:"items"`
	}{s.thread.ID, []rolloutItem{{Type: "message", Role: "developer", Content: []codexText{{"input_text", instructions}}}}}, nil))
}

// conversation returns the conversation as the run has left it.
func (s *codexSession) conversation() Conversation {
	if s.rollout == nil {
		return s.turn.Conversation
	}
	return Conversation{ID: s.thread.ID, Data: s.rollout.data}
}

func (s *codexSession) warn(format string, args ...any) {
	s.warnings = append(s.warnings, fmt.Sprintf(format, args...))
}

// refused gives a code to the server's refusal of a request.
func refused(what string, err error) error {
	refusal, ok := lo.ErrorsAs[*codexRefusal](err)
	switch {
	case !ok:
		return err
	case strings.Contains(refusal.Message, "required MCP server"): // only Baton's is
		return api.Errorf(api.CodeProviderError, "codex did not connect to Baton's tools: %v", refusal)
	}
	return api.Errorf(api.CodeAgentFailed, "codex would not %s: %v; check its config.toml, and that it is up to date", what, refusal)
}
