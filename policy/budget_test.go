package policy_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
	"github.com/baton/baton/policy"
)

func TestThereIsMoneyForEverySlot(t *testing.T) {
	t.Parallel()
	for _, slots := range []int{1, 4, 9, 10, 20, 50} {
		s := lead(func(r *api.Role) { r.Limits.Concurrent, r.Limits.Tasks = slots, slots })
		for i := range slots {
			create(s, fmt.Sprint(i))
		}
		finishTurn(s)
		for i := range slots {
			require.True(t, policy.Start(s, i), "child %d of %d", i+1, slots)
			require.InDelta(t, s.Children[0].Share.USD(), s.Children[i].Share.USD(), 0.01)
		}
	}
}
