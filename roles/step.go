package roles

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/decode"
)

const maxAttempts = 10

// Step is a step of a plan. Its checks replace its role's where they are set.
type Step struct {
	ID        string   `json:"id"`
	Role      string   `json:"role"` // the role's own Name
	Prompt    string   `json:"prompt"`
	DependsOn []string `json:"depends_on,omitempty"` // step IDs
	Priority  *int     `json:"priority,omitempty"`   // default: the role's
	Checks
	MaxAttempts int  `json:"max_attempts"` // at least 1
	Approval    bool `json:"approval,omitempty"`
}

// stepKeys are the keys of a [Step], in a plan file and in a call of plan_run.
var stepKeys = decode.Keys{
	{Name: "id", Type: decode.New(idSchema, stepID), Doc: "How other steps name it, and its task's title.", Need: "give every step one, for others to depend on"},
	{Name: "role", Type: decode.Like(decode.Word, roleName), Doc: "The role that takes it. Default: " + defaultStepRole + "."},
	{Name: "prompt", Type: decode.Like(decode.Prose, stepPrompt), Doc: "What it should do.", Need: "say what the step should do"},
	{Name: "depends_on", Type: decode.New(decode.Shape(idSchema, "array", "string", "number"), stepIDs), Doc: "The steps that must be done first. It gets their results and files."},
	priorityKey,
	outputSchemaKey,
	verifyKey,
	{Name: "retry", Type: decode.New(retryKeys.Schema(""), attempts), Doc: "What happens if it fails.", Field: "MaxAttempts"},
	{Name: "approval", Type: decode.Flag, Doc: "It waits for a person before it starts."},
	{Name: "description"},
}

var (
	idSchema  = decode.Shape(nil, "string", "number")
	retryKeys = decode.Keys{{Name: "max_attempts", Type: decode.Whole(1, maxAttempts), Doc: "Attempts in all."}}
)

func step(v decode.Value) (Step, decode.Set) {
	s := Step{MaxAttempts: 1}
	set := stepKeys.Decode(v, &s, decode.UnknownFails)
	return s, set
}

// StepSchema returns the JSON Schema of a step, for an agent that writes some.
func StepSchema() *jsonschema.Schema {
	s := lo.Reject(stepKeys, func(k decode.Key, _ int) bool { return k.Tolerated() }).Schema("")
	s.Properties["role"].Description = "Default: the plan's role."
	return s
}

// Steps reads the JSON list of steps that an agent wrote, as if it stood in a plan file.
// The caller settles their roles, and the gate checks their graph.
func Steps(data []byte) ([]Step, error) {
	list, err := argument("steps", data)
	if err != nil {
		return nil, err
	}
	steps := lo.Map(list.Elements(), func(v decode.Value, _ int) Step {
		// A tool takes any whole number as a priority, and true and false as schemas.
		var priority *int
		schema := v.Get(outputSchemaKey.Name)
		s, _ := step(v.Without(func(f decode.Field) bool {
			if n, err := strconv.Atoi(f.Value.Text); err == nil && f.Key == priorityKey.Name && f.Value.Kind == decode.KindNumber {
				priority = &n
				return true
			}
			// A model often writes "" for a key that it means to leave out.
			return f.Value.Kind == decode.KindText && f.Value.Text == "" || f.Value == schema.Node && schema.Kind == decode.KindBool
		}))
		s.Priority = cmp.Or(priority, s.Priority)
		if schema.Present() && schema.Text != "" { // A model answers in the order of the properties, which the decoder sorts.
			s.OutputSchema = json.RawMessage(schema.Text)
		}
		return s
	})
	return steps, decode.ArgumentRefusal(list.D.Errors...)
}

// stepID reads an ID, which becomes the title of the step's task as it is.
func stepID(v decode.Value) string {
	id := v.Literal()
	if v.Kind == decode.KindText || v.Kind == decode.KindNumber {
		v.Want(id != "" && id == api.Title(id), fmt.Sprintf("one line of 1 to %d bytes, with only single spaces between its words", api.TitleBytes))
	}
	return id
}

func stepIDs(v decode.Value) []string {
	switch v.Kind {
	case decode.KindList:
		return lo.Uniq(v.Literals())
	case decode.KindNumber:
		return []string{v.Text}
	default:
		return lo.Uniq(v.Names())
	}
}

func stepPrompt(v decode.Value) string { return filled(v, "say what the step should do") }

func roleName(v decode.Value) string {
	return strings.TrimSpace(filled(v, "name a role, or remove the key"))
}

// filled reads text that must not be blank.
func filled(v decode.Value, remedy string) string {
	if v.Kind == decode.KindText && blank(v.Text) {
		v.Fail("is empty; %s", remedy)
	}
	return v.Prose()
}

func attempts(v decode.Value) int {
	retry := struct{ MaxAttempts int }{1}
	retryKeys.Decode(v, &retry, decode.UnknownFails)
	return retry.MaxAttempts
}
