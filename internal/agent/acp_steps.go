package agent

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/baton/baton/api"
)

// acpSteps follows what the agent says and does. The run's lock guards it.
type acpSteps struct {
	prompting bool
	taken     func() // see [acpRun.prompt]
	began     bool   // the session has had a message of this run
	// replayed is what the user said before this run, as session/load shows it.
	replayed strings.Builder

	said   string // the last whole message
	saying strings.Builder
	calls  map[acp.ToolCallId]*acpCall
}

// An acpCall is what the agent has said so far of one call of a tool.
type acpCall struct {
	name, title string
	kind        acp.ToolKind
	input       json.RawMessage
	mcp         string // as a role names it: mcp__SERVER__TOOL
	shown       bool
	asked       bool
	ended       bool
}

func (r *acpRun) update(n acp.SessionNotification) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch u := n.Update; {
	case !r.steps.prompting:
		if u.UserMessageChunk != nil {
			r.steps.replayed.WriteString(blockText(u.UserMessageChunk.Content) + "\n")
		}
	case n.SessionId != r.memory.Session:
	case u.AgentMessageChunk != nil:
		r.stirred()
		text := blockText(u.AgentMessageChunk.Content)
		room := api.MaxResultBytes - r.steps.saying.Len()
		if r.steps.saying.WriteString(text[:min(room, len(text))]); len(text) > room {
			r.fail(errAnswerTooLarge())
		}
	case u.AgentThoughtChunk != nil:
		if u.AgentThoughtChunk.Meta["retry"] != nil { // the answer starts again
			r.steps.saying.Reset()
		}
		r.retrying(blockText(u.AgentThoughtChunk.Content))
	case u.ToolCall != nil:
		c := u.ToolCall
		r.stirred()
		r.endMessage()
		r.countCall()
		delete(r.steps.calls, c.ToolCallId) // an ID may be used again
		r.progress(r.describe(acp.ToolCallUpdate{
			ToolCallId: c.ToolCallId, Name: acp.PatchFromPtr(c.Name), Title: acp.PatchSet(c.Title), Kind: acp.PatchSet(c.Kind), RawInput: acp.PatchSet(c.RawInput),
		}), c.Status, c.Content, c.RawOutput)
	case u.ToolCallUpdate != nil:
		c := u.ToolCallUpdate
		r.progress(r.describe(acp.ToolCallUpdate{ToolCallId: c.ToolCallId, Name: c.Name, Title: c.Title, Kind: c.Kind, RawInput: c.RawInput}),
			patched(c.Status), patched(c.Content), patched(c.RawOutput))
	case u.UsageUpdate != nil:
		r.usageUpdate(u.UsageUpdate)
	}
}

// stirred notes a sign that the model has the prompt.
func (r *acpRun) stirred() {
	if taken := r.steps.taken; taken != nil {
		r.steps.taken = nil
		taken()
	}
}

func (r *acpRun) endMessage() {
	if text := r.steps.saying.String(); strings.TrimSpace(text) != "" {
		r.steps.said = text
		r.turn.Event(api.Event{Kind: api.EventText, Text: text})
	}
	r.steps.saying.Reset()
}

// describe adds to what is known of a call.
func (r *acpRun) describe(u acp.ToolCallUpdate) *acpCall {
	c := cmp.Or(r.steps.calls[u.ToolCallId], &acpCall{})
	r.steps.calls[u.ToolCallId] = c
	c.name, c.title, c.kind = cmp.Or(patched(u.Name), c.name), cmp.Or(patched(u.Title), c.title), cmp.Or(patched(u.Kind), c.kind)
	if input := patched(u.RawInput); len(input) > 0 {
		c.input = input
	}
	c.mcp = cmp.Or(geminiMCPTool(patched(u.Meta)), c.mcp, r.mcpTool(c))
	return c
}

// progress reports a call when it is no longer pending, by when its arguments
// are known, and again when it has ended.
func (r *acpRun) progress(c *acpCall, status acp.ToolCallStatus, content []acp.ToolCallContent, output json.RawMessage) {
	if status == "" || status == acp.ToolCallStatusPending || c.ended {
		return
	}
	r.show(c)
	if status == acp.ToolCallStatusInProgress {
		return
	}
	var parts []string
	for _, part := range content {
		if part.Content != nil {
			parts = append(parts, blockText(part.Content.Content))
		} else if part.Diff != nil {
			parts = append(parts, "changed "+part.Diff.Path)
		}
	}
	c.ended, c.input, r.usage.counted = true, nil, false
	r.turn.step(api.EventToolResult, c.label(), cmp.Or(strings.Join(parts, "\n"), string(output), string(status)))
	if status == acp.ToolCallStatusCompleted {
		r.audit(c)
	}
}

func (r *acpRun) show(c *acpCall) {
	if !c.shown {
		c.shown = true
		r.turn.step(api.EventTool, c.label(), cmp.Or(string(c.input), c.title))
	}
}

func (c *acpCall) label() string {
	return cmp.Or(c.mcp, api.Clip(c.name, 200), string(c.kind), string(acp.ToolKindOther))
}

func blockText(b acp.ContentBlock) string {
	if b.Text == nil {
		return ""
	}
	return b.Text.Text
}

func patched[T any](p acp.Patch[T]) T {
	v, _ := p.Value()
	return v
}
