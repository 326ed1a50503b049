package roles

import (
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/decode"
)

// maxRepeats is how often one template may have each variable that can hold 1 MiB.
const maxRepeats = 16

var (
	variable      = regexp.MustCompile(`{{(prompt|project_name|issue_(id|title|body)|event)}}`)
	longVariables = []string{"{{prompt}}", "{{issue_body}}", eventVariable}
)

// fill makes one pass, so a value that looks like a variable stays as it is. So do the
// repeats that loading refuses, in a role that was stored before it did.
func (v Vars) fill(template string) string {
	values := map[string]string{
		"{{prompt}}": v.Prompt, "{{project_name}}": v.ProjectName, eventVariable: v.Event,
		"{{issue_id}}": v.IssueID, "{{issue_title}}": v.IssueTitle, "{{issue_body}}": v.IssueBody,
	}
	uses := map[string]int{}
	return variable.ReplaceAllStringFunc(template, func(name string) string {
		if uses[name]++; uses[name] > maxRepeats && slices.Contains(longVariables, name) {
			return name
		}
		return values[name]
	})
}

// checkTemplate checks a text that v holds, in which variables will be filled.
func checkTemplate(v decode.Value, text string) string {
	checkRepeats(v.D, v.Position, v.Path, text)
	return text
}

func checkRepeats(d *decode.Decoder, at decode.Position, path, template string) {
	for _, name := range longVariables {
		if n := strings.Count(template, name); n > maxRepeats {
			d.Add(decode.TooLarge(at, "%s: has %s %d times; give it at most %d times, and refer back to it", path, name, n, maxRepeats))
		}
	}
}
