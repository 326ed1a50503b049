package agent

import (
	"cmp"
	"math"
	"regexp"
	"strings"

	"github.com/baton/baton/api"
)

// Price is what a model costs, in USD per million tokens, which is also
// micro-dollars per token.
type Price struct {
	Input      float64 `mapstructure:"input"`
	Output     float64 `mapstructure:"output"`
	CacheWrite float64 `mapstructure:"cache_write"` // kept for five minutes
	CacheRead  float64 `mapstructure:"cache_read"`
}

// Prices holds prices by a model's name, such as "claude-sonnet-5-6", or by its
// family's, such as "sonnet".
type Prices map[string]Price

// defaultPrices returns the list prices. Claude's are as Claude Code charges them.
func defaultPrices() Prices {
	return Prices{
		"claude-fable-5-2":  {8, 40, 10, 0.20},
		"claude-haiku-4-5":  {1, 5, 1.25, 0.10},
		"claude-haiku-5-5":  {0.10, 0.50, 0.125, 0.01},
		"claude-opus-4-5":   {5, 25, 6.25, 0.50},
		"claude-opus-4-6":   {5, 25, 6.25, 0.50},
		"claude-opus-5":     {5, 25, 6.25, 0.50},
		"claude-opus-5-5":   {4, 20, 5, 0.20},
		"claude-opus-5-6":   {4, 20, 5, 0.20},
		"claude-sonnet-4-5": {3, 15, 3.75, 0.30},
		"claude-sonnet-4-6": {3, 15, 3.75, 0.30},
		"claude-sonnet-5":   {2, 10, 2.50, 0.20},
		"claude-sonnet-5-5": {2, 10, 2.50, 0.10},
		"claude-sonnet-5-6": {2, 10, 2.50, 0.10},

		"gpt-5.4":      {2.50, 15, 2.50, 0.25},
		"gpt-5.4-mini": {0.75, 4.50, 0.75, 0.075},
		"gpt-5.5":      {5, 30, 5, 0.50},
	}
}

// longPrompts has the models whose list price rises for a call with a long prompt.
var longPrompts = map[string]struct {
	above  int64
	factor float64
}{"claude-haiku-5-5": {100_000, 5}}

// hourCacheFactor is the price of a cache write that is kept for an hour, over
// that of one kept for five minutes.
const hourCacheFactor = 1.6

// tokens counts by how they are priced. The cacheHour are among the cacheWrite.
type tokens struct{ input, output, cacheWrite, cacheHour, cacheRead int64 }

// counted is what a token limit counts.
func (t tokens) counted() int64 { return t.input + t.output + t.cacheWrite }

func (t tokens) combine(u tokens, f func(a, b int64) int64) tokens {
	return tokens{
		f(t.input, u.input), f(t.output, u.output),
		f(t.cacheWrite, u.cacheWrite), f(t.cacheHour, u.cacheHour), f(t.cacheRead, u.cacheRead),
	}
}

// of returns micro-dollars.
func (p Price) of(t tokens) float64 {
	writes := float64(t.cacheWrite) + float64(t.cacheHour)*(hourCacheFactor-1)
	return p.Input*float64(t.input) + p.Output*float64(t.output) + p.CacheWrite*writes + p.CacheRead*float64(t.cacheRead)
}

var claudeModel = regexp.MustCompile(`claude-([a-z]+)(?:-\d{1,2}\b)+`)

// modelName drops what a provider, a date or a context size adds to a model's name.
func modelName(model string) string {
	model, _, _ = strings.Cut(strings.ToLower(model), "[")
	return cmp.Or(claudeModel.FindString(model), model)
}

// A tariff is the operator's prices over the list prices. Its methods take a [modelName].
type tariff struct{ operator, list Prices }

func newTariff(operator Prices) tariff {
	t := tariff{operator: Prices{}, list: defaultPrices()}
	for model, price := range operator {
		t.operator[modelName(model)] = price
	}
	return t
}

func (t tariff) override(model string) (Price, bool) {
	price, ok := t.operator[model]
	if match := claudeModel.FindStringSubmatch(model); !ok && match != nil {
		price, ok = t.operator[match[1]]
	}
	return price, ok
}

// call returns what one model call costs, in micro-dollars.
func (t tariff) call(model string, used tokens) (cost float64, priced bool) {
	if price, ok := t.override(model); ok {
		return price.of(used), true
	}
	price, priced := t.list[model]
	cost = price.of(used)
	if long, ok := longPrompts[model]; ok && used.input+used.cacheWrite+used.cacheRead > long.above {
		cost *= long.factor
	}
	return cost, priced
}

// Priced returns the Spend of one model call whose tokens an agent has reported
// itself. The operator's prices are laid over the built-in ones.
func Priced(operator Prices, model string, input, output, cacheWrite, cacheRead int64) Spend {
	used := tokens{input: input, output: output, cacheWrite: cacheWrite, cacheRead: cacheRead}
	cost, priced := newTariff(operator).call(modelName(model), used)
	return Spend{Model: model, Unpriced: !priced, Usage: api.Usage{Cost: api.Money(math.Round(cost)), Tokens: used.counted(), Calls: 1}}
}
