package agent

import (
	"bytes"
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/process"
)

// geminiGuardEvent is that of the hooks which may refuse a call. Under ACP the CLI
// does not run them, so Baton does, when it is asked for leave.
const geminiGuardEvent = "BeforeTool"

// guards returns the handlers for any of the CLI's tools.
func (s *Setup) guards(turn Turn, tools ...string) (handlers []object) {
	config := field[object](s.own.Settings[geminiSettings], "hooksConfig")
	for _, group := range s.hooks(turn)[geminiGuardEvent] {
		pattern := field[string](group, "matcher")
		matcher, unread := regexp.Compile(pattern)
		if string(config["enabled"]) != "false" && (unread != nil || slices.ContainsFunc(tools, matcher.MatchString)) {
			handlers = append(handlers, field[[]object](group, "hooks")...)
		}
	}
	return lo.Reject(handlers, func(h object, _ int) bool {
		return slices.Contains(field[[]string](config, "disabled"), field[string](h, "name"))
	})
}

func (s *Setup) guardsShell(turn Turn) bool { return len(s.guards(turn, geminiTools["Bash"]...)) > 0 }

// matchedByPolicy reports whether the CLI asks for a command that has passed the role's
// patterns only so that a guard can see it. Those patterns let no redirection through.
func (r *acpRun) matchedByPolicy(c *acpCall) bool {
	return c.kind == acp.ToolKindExecute && c.mcp == "" && r.tools.offers("Bash") && r.turn.Setup.guardsShell(r.turn) &&
		!strings.ContainsAny(c.title, "<>") && !strings.Contains(c.title, "$(") && !strings.Contains(c.title, "`")
}

// geminiCall returns the tools that a call may be of, and what the CLI shows of its arguments.
func geminiCall(c *acpCall, call acp.ToolCallUpdate) (tools []string, input map[string]string) {
	input = map[string]string{}
	for _, location := range patched(call.Locations) {
		input["file_path"] = location.Path
	}
	for _, part := range patched(call.Content) {
		if part.Diff != nil {
			input["file_path"], input["content"], input["new_string"] = part.Diff.Path, part.Diff.NewText, part.Diff.NewText
		}
	}
	if c.kind == acp.ToolKindExecute {
		input["command"] = c.title
	} else {
		input["description"] = c.title
	}
	if c.mcp != "" {
		return []string{strings.Replace(strings.Replace(c.mcp, "__", "_", 1), "__", "_", 1)}, input
	}
	return lo.FlatMap(kindTools[c.kind], func(tool string, _ int) []string { return geminiTools[tool] }), input
}

// refusal runs the user's guards on a call, and returns why one refuses it, if any does.
func (r *acpRun) refusal(c *acpCall, call acp.ToolCallUpdate) string {
	tools, input := geminiCall(c, call)
	ran := map[string]bool{}
	for _, tool := range tools {
		for _, guard := range r.turn.Setup.guards(r.turn, tool) {
			if command := field[string](guard, "command"); !ran[command] {
				ran[command] = true
				if why := r.ask(guard, tool, input); why != "" {
					return api.Clip(why, tailBytes)
				}
			}
		}
	}
	return ""
}

// ask runs one guard. As in the CLI, one that fails in any other way than by refusing stops nothing.
func (r *acpRun) ask(guard object, tool string, input map[string]string) (why string) {
	ctx, cancel := context.WithTimeout(r.running, cmp.Or(field[time.Duration](guard, "timeout")*time.Millisecond, time.Minute))
	defer cancel()
	var stdout, stderr bytes.Buffer
	env := slices.Concat(r.turn.Env, entries(field[map[string]string](guard, "env")))
	for _, name := range []string{"GEMINI_PROJECT_DIR", "GEMINI_CWD", "CLAUDE_PROJECT_DIR"} {
		env = append(env, name+"="+r.turn.Dir)
	}
	p, err := r.turn.Launch(ctx, process.Spec{
		Argv: []string{"bash", "-c", field[string](guard, "command")}, Dir: r.turn.Dir, Env: env, Stdout: &stdout, Stderr: &stderr,
		Stdin: bytes.NewReader(marshal(object{
			"hook_event_name": marshal(geminiGuardEvent), "session_id": marshal(r.memory.Session), "cwd": marshal(r.turn.Dir),
			"tool_name": marshal(tool), "tool_input": marshal(input),
		})),
	})
	if err != nil {
		return "it could not be started: " + err.Error()
	}
	code, _ := p.Wait()
	var answer object
	_ = decodeJSON(stdout.Bytes(), &answer)
	if code == hookRefuses || slices.Contains([]string{"deny", "block", "ask"}, field[string](answer, "decision")) || string(answer["continue"]) == "false" {
		return cmp.Or(field[string](answer, "reason"), strings.TrimSpace(stderr.String()), "it gave no reason")
	}
	if code != 0 && r.running.Err() == nil {
		r.warnings = hookFailed(r.warnings, geminiGuardEvent, stderr.String())
	}
	return ""
}
