package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/google/uuid"
)

const toyFlag = "-toy-acp-agent"

// The test binary is also a small agent, which keeps its sessions in HOME.
func init() {
	if len(os.Args) != 3 || os.Args[1] != toyFlag {
		return
	}
	switch os.Args[2] {
	case "usage":
		fmt.Println("usage: toy [--acp]")
		os.Exit(2)
	case "mute":
		time.Sleep(time.Hour)
	}
	a := &toy{quirk: os.Args[2], ready: make(chan struct{}), cancelled: make(chan struct{})}
	a.conn = acp.NewConnection(a.serve, os.Stdout, os.Stdin)
	close(a.ready)
	<-a.conn.Done()
	os.Exit(0)
}

type toy struct {
	quirk            string
	conn             *acp.Connection
	ready, cancelled chan struct{}
	session          acp.SessionId
	history          string
}

func (a *toy) file() string { return filepath.Join(os.Getenv("HOME"), string(a.session)) }

func (a *toy) send(u acp.SessionUpdate) {
	_ = a.conn.SendNotification(context.Background(), acp.ClientMethodSessionUpdate, acp.SessionNotification{SessionId: a.session, Update: u})
}

func (a *toy) serve(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	<-a.ready
	var p struct {
		SessionID acp.SessionId
		Value     string
		Prompt    []struct{ Text string }
	}
	_ = json.Unmarshal(params, &p)
	switch method {
	case acp.AgentMethodInitialize:
		return acp.InitializeResponse{ProtocolVersion: 1, AgentCapabilities: acp.AgentCapabilities{
			LoadSession: true, McpCapabilities: acp.McpCapabilities{Http: a.quirk != "stdio"},
			SessionCapabilities: acp.SessionCapabilities{Fork: &acp.SessionForkCapabilities{}},
		}}, nil
	case acp.AgentMethodSessionNew, acp.AgentMethodSessionLoad, acp.AgentMethodSessionFork:
		_ = os.WriteFile("opened", params, 0o600)
		if a.session = p.SessionID; a.session != "" {
			history, err := os.ReadFile(a.file())
			if err != nil {
				return nil, acp.NewInvalidParams("no such session")
			}
			a.history = string(history)
			a.send(acp.UpdateUserMessageText(a.history))
			a.send(acp.UpdateAgentMessageText("an old answer"))
		}
		if method != acp.AgentMethodSessionLoad {
			a.session = acp.SessionId(uuid.NewString())
		}
		return json.RawMessage(`{"sessionId":"` + a.session + `","configOptions":[{"id":"m","category":"model","currentValue":"large",
			"options":[{"value":"large"},{"value":"small"}]}]}`), nil
	case acp.AgentMethodSessionSetConfigOption:
		if p.Value != "small" {
			return nil, acp.NewInvalidParams(nil)
		}
	case acp.AgentMethodSessionCancel:
		if _ = os.WriteFile("cancelled", nil, 0o600); a.quirk != "deaf" {
			close(a.cancelled)
		}
	case acp.AgentMethodSessionPrompt:
		a.history += p.Prompt[0].Text + "\n"
		_ = os.WriteFile(a.file(), []byte(a.history), 0o600)
		return a.play(ctx, p.Prompt[0].Text)
	}
	return struct{}{}, nil
}

func (a *toy) play(ctx context.Context, prompt string) (any, *acp.RequestError) {
	say := func(text string) { a.send(acp.UpdateAgentMessageText(text)) }
	var answers string
	for line := range strings.SplitSeq(prompt, "\n") {
		verb, rest, _ := strings.Cut(line, " ")
		first, second, _ := strings.Cut(rest, " ")
		var number float64
		_, _ = fmt.Sscan(first, &number)
		switch verb {
		case "say":
			say(rest)
		case "history":
			say(a.history)
		case "flood":
			fmt.Println("not JSON\n{\"nor\":\"the protocol\"}")
			for range 5000 {
				say(".")
			}
		case "cost":
			a.send(acp.SessionUpdate{UsageUpdate: &acp.SessionUsageUpdate{SessionUpdate: "usage_update", Cost: &acp.Cost{Amount: number, Currency: "USD"}}})
		case "ask", "do":
			id := acp.ToolCallId(uuid.NewString())
			a.send(acp.StartToolCall(id, second, acp.WithStartKind(acp.ToolKind(first))))
			if verb == "ask" {
				answer, _ := acp.SendRequest[acp.RequestPermissionResponse](a.conn, ctx, acp.ClientMethodSessionRequestPermission, acp.RequestPermissionRequest{
					SessionId: a.session, ToolCall: acp.ToolCallUpdate{ToolCallId: id}, Options: []acp.PermissionOption{
						{OptionId: "always", Kind: acp.PermissionOptionKindAllowAlways},
						{OptionId: "yes", Kind: acp.PermissionOptionKindAllowOnce},
						{OptionId: "no", Kind: acp.PermissionOptionKindRejectOnce},
					},
				})
				if answer.Outcome.Selected != nil {
					answers += string(answer.Outcome.Selected.OptionId) + " "
				}
			}
			a.send(acp.UpdateToolCall(id, acp.WithUpdateStatus(acp.ToolCallStatusCompleted)))
		case "files":
			_, err := acp.SendRequest[struct{}](a.conn, ctx, acp.ClientMethodFsReadTextFile, acp.ReadTextFileRequest{SessionId: a.session, Path: a.file()})
			if refusal, ok := errors.AsType[*acp.RequestError](err); ok {
				say(fmt.Sprint(answers, refusal.Code))
			}
		case "hang":
			<-a.cancelled
			return acp.PromptResponse{StopReason: acp.StopReasonCancelled}, nil
		case "stop":
			return acp.PromptResponse{StopReason: acp.StopReason(rest)}, nil
		case "fail":
			return nil, acp.NewRequestError(int(number), second, nil)
		case "crash":
			fmt.Fprintln(os.Stderr, "boom")
			os.Exit(3)
		}
	}
	return acp.PromptResponse{StopReason: acp.StopReasonEndTurn, Usage: &acp.Usage{InputTokens: 100, OutputTokens: 10, TotalTokens: 110}}, nil
}
