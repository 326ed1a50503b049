package manual

import (
	"fmt"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/gomarkdown/markdown/ast"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
)

func TestRelativeLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	for _, page := range pages(t) {
		doc := parse(t, page)
		links := lo.Map(all[*ast.Link](doc), func(l *ast.Link, _ int) string { return string(l.Destination) })
		images := lo.Map(all[*ast.Image](doc), func(i *ast.Image, _ int) string { return string(i.Destination) })
		for _, link := range append(links, images...) {
			u, err := url.Parse(link)
			if !assert.NoError(t, err, page) || u.IsAbs() {
				continue
			}
			target := lo.Ternary(u.Path == "", page, path.Join(path.Dir(page), u.Path))
			if _, err := os.Stat(path.Join(root, target)); err != nil {
				t.Errorf("%s links to %s, and there is no %s", page, link, target)
			} else if u.Fragment != "" && path.Ext(target) == ".md" && !anchors(parse(t, target))[u.Fragment] {
				t.Errorf("%s links to %s, and %s has no such heading", page, link, target)
			}
		}
	}
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

// anchors returns the names that GitHub gives to a page's headings.
func anchors(doc ast.Node) map[string]bool {
	names := map[string]bool{}
	for _, heading := range all[*ast.Heading](doc) {
		var text strings.Builder
		for _, node := range all[ast.Node](heading) {
			if leaf := node.AsLeaf(); leaf != nil {
				text.Write(leaf.Literal)
			}
		}
		base := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(text.String()), ""), " ", "-")
		name := base
		for n := 1; names[name]; n++ {
			name = fmt.Sprint(base, "-", n)
		}
		names[name] = true
	}
	return names
}
