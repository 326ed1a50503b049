package agent

// Price is what a model costs, in USD per million tokens, which is also
// micro-dollars per token.
type Price struct {
	Input      float64 `mapstructure:"input"`
	Output     float64 `mapstructure:"output"`
	CacheWrite float64 `mapstructure:"cache_write"`
	CacheRead  float64 `mapstructure:"cache_read"`
}

// Prices holds prices by the model's full name, such as "claude-sonnet-5-6".
type Prices map[string]Price

// DefaultPrices returns what Claude Code charges for the models behind its aliases.
func DefaultPrices() Prices {
	return Prices{
		"claude-haiku-5-5":  {Input: 0.10, Output: 0.50, CacheWrite: 0.125, CacheRead: 0.01},
		"claude-sonnet-5-6": {Input: 2, Output: 10, CacheWrite: 2.50, CacheRead: 0.10},
		"claude-opus-5-6":   {Input: 4, Output: 20, CacheWrite: 5, CacheRead: 0.20},
	}
}
