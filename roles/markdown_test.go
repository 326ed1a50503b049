package roles

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// Each description must come through whole, with the limits intact whether
// they stand above it or below.
func TestDescriptionsAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	const limits = "tools: Read, Grep\nmodel: haiku\n"
	same := func(text string) [2]string { return [2]string{text, text} }
	for _, c := range [][2]string{
		same("Use this agent when: the build fails. Examples: <example>user: 'help'</example>"),
		same(`Use it.\n\n<example>\nContext: a bug\nuser: "fix it"\n</example>`),
		same("Use it. Examples:\n\n<example>\nContext: A bug.\nuser: \"Fix: this\"\nassistant: \"I will\"\n<commentary>\nSince: x\n</commentary>\n</example>"),
		same("Use it\nuser: hello\nassistant: hi\nuser: again"),
		same("Use it\n<example>\ntools: Bash, Write\nmodel: opus\nname: other\ncommand: [rm]\n</example>"),
		same("Use it\n```yaml\ntools: Bash\n```"),
		same("Use it\nuser: which?\ntools: Bash\npermissions: create_pr\nassistant: those"),
		same("Use it\nTriggers: a, b\nAnd then some prose.\nOutput: a report"),
		same("Use it for:\n- one: a\n- two"),
		same("Fixes issue #12 in C# code"),
		same("[beta]"),
		same("{a: b}"),
		same("*Important* agent"),
		same("&more !than `this` @once"),
		same(`"Quoted" at first: then not`),
		same("true"),
		same("Révise le code — vite"),
		{"Reviews code  # shown to the lead", "Reviews code"},
		{"Reviews code\n# a comment", "Reviews code"},
		{"wrapped: over\n  two lines", "wrapped: over two lines"},
		{"\n  Context: a\n  user: b", "Context: a user: b"},
		{`"Escaped: \"yes\"" # why`, `Escaped: "yes"`},
		{"|\n  one\n  tools: Bash\n  ---\n  two", "one\ntools: Bash\n---\ntwo"},
		{"\"Use it.\n\nuser: \\\"hi\\\"\nthe end\"", "Use it.\nuser: \"hi\" the end"},
		{">-\n  one\n  two", "one two"},
		{"|\nnot: indented\nat all", "not: indented\nat all"},
	} {
		description := "description: " + c[0] + "\n"
		for _, front := range []string{description + limits, limits + description} {
			f := parseFile("agent.md", "---\nname: a.b\n"+front+"---\nOne\n\n---\n\ntools: Bash\n---\nTwo\n")
			assert.Empty(t, f.messages(f.Errors), front)
			assert.Equal(t, &Role{
				File: "agent.md", Name: "a.b", Description: c[1], Tools: []string{"Read", "Grep"}, Model: "haiku",
				SystemPrompt: "One\n\n---\n\ntools: Bash\n---\nTwo",
			}, f.role, front)
		}
	}
}

func TestToolsAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	for front, want := range map[string][]string{
		"tools: Agent(a, b), Bash(git diff:*), LS, MultiEdit":     {"Agent(a, b)", "Bash(git diff:*)", "LS", "MultiEdit"},
		"tools: [Agent(a, b), Read]":                              {"Agent(a, b)", "Read"},
		"tools: Bash(git commit -m: *), Read":                     {"Bash(git commit -m: *)", "Read"},
		"tools:\n- Read\n- Bash(ls *)":                            {"Read", "Bash(ls *)"},
		"tools: [\n  Read,\n  Grep\n]":                            {"Read", "Grep"},
		"tools: Read Grep,":                                       {"Read", "Grep"},
		"tools: Read,\n  Grep":                                    {"Read", "Grep"},
		"tools:\u00a0Read,\u00a0Grep":                             {"Read", "Grep"},
		"tools:Read":                                              {"Read"},
		"TOOLS : Read":                                            {"Read"},
		"argument-hint: [a] [b]\ncolor: #f00: red\ntools: Read":   {"Read"},
		"tools: Read\nexamples:\n<example>\nuser: hi\n</example>": {"Read"},
		"prose\ntools:\n  - Read\nmore prose":                     {"Read"},
		"tools: []":                                               {},
		`tools: ""`:                                               {},
		"tools: *":                                                nil,
		"model: haiku":                                            nil,
	} {
		f := parseFile("agent.md", "---\ndescription: Use when: x\n"+front+"\n---\nBody")
		assert.Empty(t, f.messages(f.Errors), front)
		assert.Equal(t, want, f.role.Tools, front)
	}
}

func TestNoLimitIsLostSilently(t *testing.T) {
	t.Parallel()
	for front, want := range map[string]string{
		"description: a\ntols: Read":                         "did you mean tools?",
		"description: a\nuser: b\ntols: Read":                "did you mean tools?",
		"description: a\n tools: Read":                       "agent.md:3: tools: is read as part of the description",
		"description: <example>\ntools: Read\n</example>":    "agent.md:3: tools: is read as part of the description",
		"description: a\n---\nmore\ntools: Read\nmodel: foo": "agent.md:5: tools: is in the body",
	} {
		_, warnings := parsed(t, "agent.md", "---\n"+front+"\n---\nBody")
		assert.Contains(t, warnings, want, front)
	}
}

func TestMarkdownWithoutKeys(t *testing.T) {
	t.Parallel()
	const body = "# Helper\n\n---\n\nYou help: always."
	for _, text := range []string{body, "---\n---\n" + body} {
		r, warnings := parsed(t, "dir/v1.2-helper.MD", text)
		assert.Equal(t, &Role{Name: "v1.2-helper", File: "dir/v1.2-helper.MD", SystemPrompt: body}, r)
		assert.Empty(t, warnings)
	}
}
