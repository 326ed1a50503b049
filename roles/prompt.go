package roles

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/samber/lo"
)

// Vars holds the values of the variables in a role's prompts.
type Vars struct {
	Prompt      string
	ProjectName string
	IssueID     string
	IssueTitle  string
	IssueBody   string
	Event       string
}

// Prompt returns a task's first message: the role's prompt_template filled in,
// or the prompt itself if there is no template.
func (r *Role) Prompt(v Vars) string {
	if blank(r.PromptTemplate) {
		return v.Prompt
	}
	return v.fill(r.PromptTemplate)
}

var requestVariable = regexp.MustCompile(`{{(prompt|event|issue_(id|title|body))}}`)

const dropsPromptWarning = "has no {{prompt}}, so the agent never sees what it was asked; add it"

// dropsPrompt reports whether the role's template replaces every request with
// the same text. That is only meant where the board starts the role.
func (r *Role) dropsPrompt() bool {
	return !blank(r.PromptTemplate) && r.Dispatch == nil && !requestVariable.MatchString(r.PromptTemplate+r.SystemPrompt)
}

const howTasksWork = `## How this task works

You are running unattended, as a task in Baton. Where something is unclear, make the most reasonable assumption, and state it in your result. Only when a wrong guess would be costly, call ` + "`ask_user`" + ` with one complete question and end your turn: you are resumed when a person answers, which may take days. A question in an ordinary message reaches nobody.

Stay in your working directory. In a git repository it has a repository of your own, where you may use any git command but push. After each turn Baton takes your commits to the task's branch and commits what is left, so end a turn on the work that you want kept.

To finish, call ` + "`return_result`" + ` with your result, or end with it as your last message. Whoever gave you the task sees that text and none of your other messages, so make it complete. If the task cannot be done, call ` + "`return_result`" + ` with status "blocked" and the reason.`

const readOnly = `This task is read-only. Do not change the project's files; describe in your result any change that you think is needed.`

// checksBlock states what r's result must pass, if anything.
func checksBlock(r *Role) string {
	var parts []string
	if len(r.OutputSchema) > 0 {
		parts = append(parts, "Your result is a JSON value that fits this JSON Schema. Give the value itself as the `output` of `return_result`, "+
			"and anything that you want to say about it as `text`. If it does not fit, you get one turn to correct it, and then the task fails.",
			fenced(string(r.OutputSchema)))
	}
	if len(r.Verify) > 0 {
		parts = append(parts, "When you finish, Baton runs this command in your working directory, and the task is done only if it exits with 0. "+
			"Run it yourself first, if you can. If it fails, you get its output and at most two turns to fix the cause. Never weaken the check to make it pass.",
			fenced(CommandLine(r.Verify)))
	}
	if parts == nil {
		return ""
	}
	return "## What your result must pass\n\n" + strings.Join(parts, "\n\n")
}

var bareWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// CommandLine writes an argv as it would be typed into a shell.
func CommandLine(argv []string) string {
	if len(argv) == 3 && argv[0] == "sh" && argv[1] == "-c" {
		return argv[2]
	}
	return strings.Join(lo.Map(argv, func(arg string, _ int) string {
		return lo.Ternary(bareWord.MatchString(arg), arg, "'"+strings.ReplaceAll(arg, "'", `'\''`)+"'")
	}), " ")
}

// SystemPrompt returns all that r's agent is told before its task. Variables
// are filled in the role's own prompt only, never in a file that is quoted.
func (s *Snapshot) SystemPrompt(r *Role, v Vars) string {
	parts := []string{v.fill(r.SystemPrompt), howTasksWork}
	if r.ReadOnly {
		parts = append(parts, readOnly)
	}
	parts = append(parts, checksBlock(r))
	for _, name := range r.Skills {
		if skill, ok := s.Skills[name]; ok {
			parts = append(parts, fmt.Sprintf("## Skill: %s\n\nThe files that this skill mentions are in %s. Do not change them there.\n\n%s",
				name, filepath.Join(s.Project, filepath.Dir(skill.Path)), skill.Text))
		}
	}
	for _, doc := range s.Instructions {
		parts = append(parts, fmt.Sprintf("## Project instructions: %s\n\n%s", doc.Path, doc.Text))
	}
	if len(r.Team) > 0 {
		parts = append(parts, s.teamBlock(r), s.howToDelegate(r))
	}
	if r.CanSpawn {
		parts = append(parts, s.helpersBlock(r))
	}
	return strings.Join(lo.Compact(parts), "\n\n") + "\n"
}
