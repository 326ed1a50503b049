package agent

import (
	"cmp"
	"errors"
	"strings"

	"github.com/coder/acp-go-sdk"
	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// acpModels is how an agent offers its models: as an option of the session, or
// in the older way that goes with session/set_model.
type acpModels struct {
	ConfigOptions []struct {
		ID           acp.SessionConfigId
		Category     string
		CurrentValue any // some options are switches
		Options      []acpChoice
	}
	Models *struct{ CurrentModelID string }
}

// An acpChoice is a value, or a group of them.
type acpChoice struct {
	Value, Name string
	Options     []acpChoice
}

// chooseModel gives the session the turn's model, and returns the one that it has.
func (r *acpRun) chooseModel(s acpSession) (string, error) {
	want := r.dialect.model(r.turn.Model)
	var current string
	var choices []acpChoice
	var set func(model string) error
	if s.Models != nil {
		current, set = s.Models.CurrentModelID, func(model string) error {
			_, err := acpAsk[struct{}](r, "session/set_model", map[string]string{"sessionId": string(s.SessionID), "modelId": model})
			return err
		}
	}
	for _, option := range s.ConfigOptions {
		if option.Category != "model" {
			continue
		}
		current, _ = option.CurrentValue.(string)
		choices = lo.FlatMap(option.Options, func(c acpChoice, _ int) []acpChoice {
			return lo.Ternary(c.Value == "", c.Options, []acpChoice{c})
		})
		set = func(model string) error {
			_, err := acpAsk[struct{}](r, acp.AgentMethodSessionSetConfigOption,
				acp.SetSessionConfigOptionValueId{SessionId: s.SessionID, ConfigId: option.ID, Value: acp.SessionConfigValueId(model)})
			return err
		}
		break
	}

	choice, offered := lo.Find(choices, func(c acpChoice) bool { return strings.EqualFold(c.Value, want) || strings.EqualFold(c.Name, want) })
	switch want = cmp.Or(choice.Value, want); {
	case r.turn.Model == "" || want == current:
		return current, nil
	case set == nil, !offered && claudeAlias.MatchString(want):
		r.warn("%s offers no way to choose the model %q, so it runs with its own; name one of its models in the role, or in the backend's command", r.name, want)
		return current, nil
	}
	err := set(want)
	if err != nil && !errors.Is(err, errHungUp) {
		values := lo.Map(choices, func(c acpChoice, _ int) string { return c.Value })
		err = api.Errorf(api.CodeAgentFailed, "%s refused the model %q (%s); set the role's model to %s",
			r.name, want, rpcCause(err), cmp.Or(strings.Join(values, ", "), "one that it has"))
	}
	return want, err
}
