package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryMeaningBelongsToASetting(t *testing.T) {
	t.Parallel()
	for path, meaning := range meanings {
		s := Schema()
		for name := range strings.SplitSeq(path, ".") {
			s = s.Properties[name]
			require.NotNil(t, s, path)
		}
		require.Contains(t, s.Description, meaning)
	}
}
