package api_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestClipBoundsTheEncodedSize(t *testing.T) {
	t.Parallel()
	for _, unit := range []string{"a", "é", "😀", "<", "\x00", "\n", `"`, "\u2028", "\xff"} {
		for n := 3; n < 30; n++ {
			data, err := json.Marshal(api.Clip(strings.Repeat(unit, 40), n))
			require.NoError(t, err)
			assert.LessOrEqual(t, len(data)-len(`""`), n, "%q in %d bytes", unit, n)
		}
	}
	assert.Equal(t, "fits", api.Clip("fits", 4))
	assert.Equal(t, "é", api.Head("éé", 3))
}

func TestAShortTextIsAPlainString(t *testing.T) {
	t.Parallel()
	for text, encoded := range map[api.Text]string{
		api.Inline("hi"):                   `"hi"`,
		{Preview: "h…", Ref: "r", Size: 9}: `{"preview":"h…","ref":"r","size":9}`,
	} {
		data, err := json.Marshal(text)
		require.NoError(t, err)
		assert.JSONEq(t, encoded, string(data))
		var back api.Text
		require.NoError(t, json.Unmarshal(data, &back))
		assert.Equal(t, text, back)
	}
}

func TestSafeNamesAreSafeAndDistinct(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "fix-build", api.SafeName("fix-build"))
	seen := map[string]bool{}
	for _, id := range []string{"a b", "a-b", "A-b", "../a-b", "-a-b", "a.lock", "日本", "語", "@{", strings.Repeat("x", 200), strings.Repeat("x", 199)} {
		name := api.SafeName(id)
		assert.Regexp(t, `^[a-z0-9_][a-z0-9_-]{0,63}$`, name)
		assert.False(t, seen[name], name)
		seen[name] = true
	}
}

func TestParseBudget(t *testing.T) {
	t.Parallel()
	budget, err := api.ParseBudget(0.29)
	require.NoError(t, err)
	assert.Equal(t, api.Money(290_000), budget)
	for _, usd := range []float64{0, -1, 1e-9, 1e18, math.NaN(), math.Inf(1), math.Inf(-1)} {
		_, err := api.ParseBudget(usd)
		assert.Error(t, err, "%v", usd)
	}
}

func TestWhatWasStoredWithoutAKindReadsAsAnAgentOrAPlan(t *testing.T) {
	t.Parallel()
	var plan api.State
	require.NoError(t, json.Unmarshal([]byte(`{"role": {"plan": true}, "children": [{"role": "dev", "helper": true}, {"kind": "group"}]}`), &plan))
	assert.True(t, plan.Is(api.KindGroup))
	assert.False(t, plan.Is(api.KindAgent))
	assert.Equal(t, []api.Kind{api.KindAgent, api.KindGroup}, []api.Kind{plan.Children[0].Kind, plan.Children[1].Kind})
	assert.True(t, api.Spec{}.Is(api.KindAgent))
	assert.False(t, api.Spec{Kind: api.KindGroup}.Is(api.KindAgent))
}
