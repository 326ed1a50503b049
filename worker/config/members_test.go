package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestAProjectsMembersReplaceTheHomes(t *testing.T) {
	t.Parallel()
	home := homeWith(t, "members: [{name: mine, role: dev}]")
	project := projectWith(t, "\ufeffMembers:\r\n  - {Name: ' Dév-A ', role: Dev}\r\n\r\n  - name: 7\r\n    role: desk\r\n    external: yes\r\n")
	got, err := load(home, project, []string{"BATON_DAILY_BUDGET=2.5"}, nil)
	require.NoError(t, err)
	file := project + "/.baton/config.yaml"
	require.Equal(t, []Member{{"Dév-A", "Dev", false, file + ":2"}, {"7", "desk", true, file + ":4"}}, got.Members)
	require.Equal(t, api.FromUSD(2.5), api.FromUSD(got.DailyBudget))

	got, err = load(home, projectWith(t, "members: []"), nil, nil)
	require.NoError(t, err)
	require.Empty(t, got.Members)
	require.Equal(t, 100*api.Dollar, api.FromUSD(got.DailyBudget))
}

func TestBadMembersAndBudgets(t *testing.T) {
	t.Parallel()
	for text, says := range map[string]string{
		"members: dev":                                                 ":1:10: members: write a list",
		"members: [dev]":                                               ":1:11: members[0]: write a map of keys",
		"members:\n- {name: a}":                                        ":2:4: members[0]: has no role",
		"members:\n- {name: a, rol: b}":                                `:2:13: members[0].rol: unknown key; did you mean role?`,
		"members:\n- {name: a, role: [b]}":                             ":2:19: members[0].role: write one line",
		"members:\n- {name: \"a\\eb\", role: b}":                       ":2:10: members[0].name: write one line",
		"members:\n- {name: a, role: b, external: maybe}":              ":2:32: members[0].external: write true or false",
		"members:\n- {name: a, role: b}\n- {name: A, role: c}":         ":3:4: members[1]: the member on line 2 is also called A",
		"members:\n- {role: b, name: " + strings.Repeat("x", 65) + "}": "at most 64 bytes",
		"daily_budget: -1":                                             ":1:15: daily_budget: write USD",
		"daily_budget: $5":                                             ":1:15: daily_budget: write USD",
		"daily_budget: NaN":                                            ":1:15: daily_budget: write USD",
	} {
		_, err := load(homeWith(t, text), "", nil, nil)
		requireRefusal(t, err, api.CodeBadFile, says)
	}

	var many strings.Builder
	for i := range maxMembers + 1 {
		fmt.Fprintf(&many, "- {name: m%d, role: dev}\n", i)
	}
	_, err := load(homeWith(t, "members:\n"+many.String()), "", nil, nil)
	requireRefusal(t, err, api.CodeTooLarge, "at most 200")
}
