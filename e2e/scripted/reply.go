package scripted

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
)

// Reply is the model's answer to one call.
type Reply struct {
	Text  string
	Calls []Call
	Usage Usage // default: 100 tokens in and 10 out

	// Status makes the reply an HTTP error, with Text as its message.
	Status int
	Header http.Header

	// Block and Drop cut a streamed answer short after its text. Block then waits
	// until the client leaves, and Drop ends the response.
	Block, Drop bool
}

// Call is a call of a tool.
type Call struct {
	Name  string
	Input any // encoded as JSON; nil is an empty object
}

// Say returns a reply that ends the turn.
func Say(text string) Reply { return Reply{Text: text} }

// Use returns a reply that calls one tool.
func Use(tool string, input any) Reply { return Reply{Calls: []Call{{tool, input}}} }

// Usage counts tokens.
type Usage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
}

func (u Usage) add(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Output + v.Output, u.CacheWrite + v.CacheWrite, u.CacheRead + v.CacheRead}
}

var errorTypes = map[int]string{
	400: "invalid_request_error", 401: "authentication_error", 403: "permission_error",
	404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error",
}

func (r Reply) refuse(w http.ResponseWriter) {
	maps.Copy(w.Header(), r.Header)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.Status)
	kind := cmp.Or(errorTypes[r.Status], "api_error")
	_ = json.NewEncoder(w).Encode(event{Type: "error", Error: &failure{kind, cmp.Or(r.Text, kind)}})
}

type (
	message struct {
		ID         string  `json:"id"`
		Type       string  `json:"type"`
		Role       string  `json:"role"`
		Model      string  `json:"model"`
		Content    []block `json:"content"`
		StopReason string  `json:"stop_reason,omitempty"`
		Usage      Usage   `json:"usage"`
	}
	block struct {
		Type  string  `json:"type"`
		Text  *string `json:"text,omitempty"`
		ID    string  `json:"id,omitempty"`
		Name  string  `json:"name,omitempty"`
		Input any     `json:"input,omitempty"`
	}
	event struct {
		Type    string   `json:"type"`
		Index   *int     `json:"index,omitempty"`
		Message *message `json:"message,omitempty"`
		Block   *block   `json:"content_block,omitempty"`
		Delta   *delta   `json:"delta,omitempty"`
		Usage   *Usage   `json:"usage,omitempty"`
		Error   *failure `json:"error,omitempty"`
	}
	delta struct {
		Type       string `json:"type,omitempty"`
		Text       string `json:"text,omitempty"`
		JSON       string `json:"partial_json,omitempty"`
		StopReason string `json:"stop_reason,omitempty"`
	}
	failure struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
)

func (r Reply) message(model string) message {
	m := message{
		ID: "msg_" + rand.Text(), Type: "message", Role: "assistant", Model: model,
		Content: []block{}, StopReason: "end_turn", Usage: cmp.Or(r.Usage, Usage{Input: 100, Output: 10}),
	}
	if r.Text != "" {
		m.Content = append(m.Content, block{Type: "text", Text: &r.Text})
	}
	for _, call := range r.Calls {
		if call.Input == nil {
			call.Input = struct{}{}
		}
		m.Content = append(m.Content, block{Type: "tool_use", ID: "toolu_" + rand.Text(), Name: call.Name, Input: call.Input})
		m.StopReason = "tool_use"
	}
	return m
}

// open streams the message up to the end of its text.
func (m message) open(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/event-stream")
	head := m
	head.Content, head.StopReason, head.Usage.Output = []block{}, "", min(1, m.Usage.Output)
	send(w, event{Type: "message_start", Message: &head})
	if len(m.Content) > 0 && m.Content[0].Text != nil {
		send(w, event{Type: "content_block_start", Index: new(0), Block: &block{Type: "text", Text: new("")}})
		send(w, event{Type: "content_block_delta", Index: new(0), Delta: &delta{Type: "text_delta", Text: *m.Content[0].Text}})
	}
}

// close streams the rest.
func (m message) close(w http.ResponseWriter) {
	for i, b := range m.Content {
		if b.Text == nil {
			input, err := json.Marshal(b.Input)
			if err != nil {
				panic(err)
			}
			b.Input = struct{}{}
			send(w, event{Type: "content_block_start", Index: &i, Block: &b})
			send(w, event{Type: "content_block_delta", Index: &i, Delta: &delta{Type: "input_json_delta", JSON: string(input)}})
		}
		send(w, event{Type: "content_block_stop", Index: &i})
	}
	send(w, event{Type: "message_delta", Delta: &delta{StopReason: m.StopReason}, Usage: &m.Usage})
	send(w, event{Type: "message_stop"})
}

func send(w http.ResponseWriter, e event) {
	data, _ := json.Marshal(e)
	_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", e.Type, data)
	_ = http.NewResponseController(w).Flush()
}
