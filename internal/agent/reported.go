package agent

import (
	"math"

	"github.com/baton/baton/api"
)

// Priced returns the Spend of one model call whose tokens an agent has reported
// itself. The operator's prices are laid over the built-in ones.
func Priced(operator Prices, model string, input, output, cacheWrite, cacheRead int64) Spend {
	used := tokens{input: input, output: output, cacheWrite: cacheWrite, cacheRead: cacheRead}
	cost, priced := newTariff(operator).call(modelName(model), used)
	return Spend{Model: model, Unpriced: !priced, Usage: api.Usage{Cost: api.Money(math.Round(cost)), Tokens: used.counted(), Calls: 1}}
}
