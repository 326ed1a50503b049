package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"
	"github.com/google/uuid"
	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/process"
)

// sessionPrefix marks a conversation's ID as one that the agent chose. Any other
// was made up for a first turn, and there is nothing to resume under it.
const sessionPrefix = "acp:"

// acpMemory is a [Conversation]'s data.
type acpMemory struct {
	Session acp.SessionId `json:"-"`
	// Briefed is the digest of the system prompt that the session has had as a message.
	Briefed string `json:"briefed,omitempty"`
	// USD is the session's cost, as the agent last stated it.
	USD float64 `json:"usd,omitempty"`
	// File is the agent's own record of the session, where Baton can read that.
	File []byte `json:"file,omitempty"`
}

func recall(c Conversation) (m acpMemory) {
	if id, ok := strings.CutPrefix(c.ID, sessionPrefix); ok {
		_ = json.Unmarshal(c.Data, &m) // a killed attempt leaves the ID alone
		m.Session = acp.SessionId(id)
	}
	return m
}

func (m acpMemory) conversation() Conversation {
	data, _ := json.Marshal(m)
	return Conversation{ID: sessionPrefix + string(m.Session), Data: data}
}

// acpSession is the answer to any request that opens a session.
type acpSession struct {
	SessionID acp.SessionId `json:"sessionId"`
	acpModels
	old bool // it knows the task
}

// open resumes the turn's conversation, or forks another, or else starts one.
func (r *acpRun) open(can acp.AgentCapabilities, system string) (s acpSession, err error) {
	request := acp.LoadSessionRequest{Cwd: r.turn.Dir}
	if request.McpServers, err = r.servers(can.McpCapabilities); err != nil {
		return s, err
	}
	if system != "" {
		request.SystemPrompt = &acp.SystemPrompt{Mode: acp.SystemPromptModeAppend, Content: []acp.ContentBlock{acp.TextBlock(system)}}
	}
	memory, verb := recall(r.turn.Conversation), "resumed"
	forks := memory.Session == "" && r.turn.ForkOf.ID != ""
	if forks {
		memory, verb = recall(r.turn.ForkOf), "forked"
	}
	if memory.Session != "" || forks {
		if s, err = r.reopen(can, request, memory, forks); err == nil || errors.Is(err, errHungUp) || r.running.Err() != nil {
			return s, err
		}
		r.warn("the conversation could not be %s, so the agent started a new one (%s)", verb, rpcCause(err))
	}
	s, err = acpAsk[acpSession](r, acp.AgentMethodSessionNew,
		acp.NewSessionRequest{Cwd: request.Cwd, McpServers: request.McpServers, SystemPrompt: request.SystemPrompt})
	if err == nil && s.SessionID == "" {
		err = api.Errorf(api.CodeAgentFailed, "%s opened a session with no ID, against the protocol", r.name)
	}
	if err == nil {
		r.enter(acpMemory{Session: s.SessionID})
	}
	return s, err
}

func (r *acpRun) reopen(can acp.AgentCapabilities, request acp.LoadSessionRequest, memory acpMemory, forks bool) (s acpSession, err error) {
	if memory.Session == "" {
		return s, errors.New("it is gone")
	}
	if r.chats != nil { // a copy of the record is a fork
		as := lo.Ternary(forks, acp.SessionId(uuid.NewString()), memory.Session)
		if err := r.chats.restore(memory.Session, memory.File, as); err != nil {
			return s, err
		}
		memory.Session, forks = as, false
	}
	var method string
	switch {
	case forks && can.SessionCapabilities.Fork != nil:
		method = acp.AgentMethodSessionFork
	case !forks && can.LoadSession: // its replay shows which nudges have arrived
		method = acp.AgentMethodSessionLoad
	case !forks && can.SessionCapabilities.Resume != nil:
		method = acp.AgentMethodSessionResume
	default:
		return s, fmt.Errorf("%s does not offer that", r.name)
	}
	request.SessionId = memory.Session // the three requests have the same fields
	if s, err = acpAsk[acpSession](r, method, request); err != nil {
		return s, err
	}
	if forks {
		memory.Session = s.SessionID
	}
	s.SessionID, s.old = memory.Session, true
	r.enter(memory)
	return s, nil
}

// enter makes a session the run's.
func (r *acpRun) enter(memory acpMemory) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.memory = memory
	if r.chats != nil {
		r.chats.calls(memory.Session) // these have been paid for
	}
}

// servers lists Baton's MCP server and the role's.
func (r *acpRun) servers(can acp.McpCapabilities) ([]acp.McpServer, error) {
	servers := []acp.McpServer{}
	if r.turn.ToolsURL != "" {
		if !can.Http {
			return nil, api.Errorf(api.CodeAgentFailed,
				"%s takes no MCP server over HTTP, so it cannot have Baton's tools; upgrade it, or run it on the command backend, where it can call `baton tool`", r.name)
		}
		servers = append(servers, acp.McpServer{Http: &acp.McpServerHttpInline{
			Type: "http", Name: batonServer, Url: r.turn.ToolsURL,
			Headers: []acp.HttpHeader{{Name: "Authorization", Value: "Bearer " + process.Getenv(r.turn.Env, api.EnvMCPToken)}},
		}})
	}
	for _, name := range slices.Sorted(maps.Keys(r.turn.Role.MCPServers)) {
		s := r.turn.Role.MCPServers[name]
		headers := lo.MapToSlice(s.Headers, func(k, v string) acp.HttpHeader { return acp.HttpHeader{Name: k, Value: r.expand(v)} })
		switch {
		case s.URL == "":
			command := r.expand(s.Command)
			if path, err := process.Find(command, r.turn.Dir, process.Getenv(r.turn.Env, "PATH")); err == nil {
				command = path // the protocol asks for an absolute one
			}
			servers = append(servers, acp.McpServer{Stdio: &acp.McpServerStdio{
				Name: name, Command: command, Args: lo.Map(s.Args, func(arg string, _ int) string { return r.expand(arg) }),
				Env: lo.MapToSlice(s.Env, func(k, v string) acp.EnvVariable { return acp.EnvVariable{Name: k, Value: r.expand(v)} }),
			}})
		case s.Type == "http" && can.Http:
			servers = append(servers, acp.McpServer{Http: &acp.McpServerHttpInline{Type: s.Type, Name: name, Url: r.expand(s.URL), Headers: headers}})
		case s.Type == "sse" && can.Sse:
			servers = append(servers, acp.McpServer{Sse: &acp.McpServerSseInline{Type: s.Type, Name: name, Url: r.expand(s.URL), Headers: headers}})
		default:
			r.warn("the agent began without MCP server %q, because %s takes none of type %s", name, r.name, s.Type)
		}
	}
	return servers, nil
}

func (r *acpRun) expand(text string) string { return ExpandVariables(text, r.turn.Env) }

func (r *acpRun) warn(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}
