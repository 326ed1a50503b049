package manual

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gomarkdown/markdown/ast"
	"github.com/gomarkdown/markdown/parser"
	"github.com/stretchr/testify/require"
)

const root = "../.."

// pages returns the paths of the pages, from the repository's root.
func pages(t *testing.T) (paths []string) {
	t.Helper()
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*/README.md"} {
		matches, err := filepath.Glob(filepath.Join(root, pattern))
		require.NoError(t, err)
		require.NotEmpty(t, matches, pattern)
		for _, match := range matches {
			paths = append(paths, match[len(root)+1:])
		}
	}
	return paths
}

func parse(t *testing.T, page string) ast.Node {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, page))
	require.NoError(t, err)
	const likeGitHub = parser.Tables | parser.FencedCode | parser.NoIntraEmphasis | parser.SpaceHeadings
	return parser.NewWithExtensions(likeGitHub).Parse(parser.NormalizeNewlines(text))
}

// all returns the nodes of type N under a node, in order.
func all[N ast.Node](under ast.Node) (found []N) {
	ast.WalkFunc(under, func(node ast.Node, entering bool) ast.WalkStatus {
		if n, ok := node.(N); ok && entering {
			found = append(found, n)
		}
		return ast.GoToNext
	})
	return found
}
