package policy

import (
	"fmt"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestAStepIsInTheLayerAfterItsLastDependency(t *testing.T) {
	t.Parallel()
	layers, err := Layers([]string{"ship", "b", "a", "c", "alone"}, [][]string{{"a", "b", "c"}, {"a", "a"}, nil, {"a"}, nil})
	require.Nil(t, err)
	require.Equal(t, [][]int{{2, 4}, {1, 3}, {0}}, layers)
}

func TestLayersRefuses(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		ids     []string
		deps    [][]string
		code    api.Code
		message string
		cycle   []int
	}{
		{[]string{"a", " "}, nil, api.CodeBadArgument, "step 2 has no id", nil},
		{[]string{"a", "b", "a"}, nil, api.CodeBadArgument, `steps 1 and 3 both have the id "a"`, nil},
		{[]string{"a"}, [][]string{{"A"}}, api.CodeUnknownTask, `step "a" depends on "A"`, nil},
		{[]string{"a"}, [][]string{{"a"}}, api.CodeDependencyCycle, "a → a is a cycle", []int{0}},
		{[]string{"tail", "a", "ok", "b"}, [][]string{{"a"}, {"ok", "b"}, nil, {"ok", "a"}}, api.CodeDependencyCycle, "a → b → a is", []int{1, 3}},
	} {
		_, err := Layers(c.ids, c.deps)
		require.NotNil(t, err, c.message)
		require.Equal(t, c.code, err.Code)
		require.Contains(t, err.Message, c.message)
		require.Equal(t, c.cycle, Cycle(c.ids, c.deps))
	}
}

func TestLayersOfTheLargestGraph(t *testing.T) {
	t.Parallel()
	ids := lo.Times(api.MaxChildren, func(i int) string { return fmt.Sprint("s", i) })
	deps := lo.Times(len(ids), func(i int) []string { return ids[max(0, i-50):i] })
	layers, err := Layers(ids, deps)
	require.Nil(t, err)
	require.Equal(t, lo.Chunk(lo.Range(len(ids)), 1), layers)

	for i := range deps {
		deps[i] = slices.Clone(ids[(i+1)%len(ids):][:1])
	}
	_, err = Layers(ids, deps)
	require.Contains(t, err.Message, "s27 → … → s999 → s0 is a cycle")
}
