package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// uiLink returns a link that opens the Web UI, or a task's page there.
func (w *world) uiLink(id ...string) string {
	w.t.Helper()
	return decode[struct{ URL string }](w.baton(append([]string{"ui", "--json"}, id...)...).ok()).URL
}

func TestOrdinaryOutputOpensNothing(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	w.role("lead", "echo done")
	id := w.uniqueID()
	var output string
	for _, args := range [][]string{{"run", "--id", id, "go"}, {"show", id}, {"logs", id}, {"continue", id, "more"}, {"status"}, {"up", "--detach"}} {
		for _, json := range []bool{false, true} {
			r := w.baton(append(args, fmt.Sprint("--json=", json))...).ok()
			output += r.stdout + r.stderr
		}
	}
	links := regexp.MustCompile(`http://[^\s"]+`).FindAllString(output, -1)
	require.Contains(t, links, w.engine().UI+"namespaces/default/workflows/"+id)
	for _, link := range links {
		assert.Equal(t, http.StatusUnauthorized, w.get(link).status, link)
	}
	assert.Equal(t, http.StatusOK, w.get(w.uiLink(id)).status)

	// A dashboard's link is for that one run of the command.
	first, second := w.dashboard(), w.dashboard()
	assert.Equal(t, http.StatusUnauthorized, w.get(w.engine().UI+"?"+first.link.RawQuery).status)
	second.page("/task?id=" + id)
	assert.Equal(t, http.StatusOK, w.get(second.request("/trace?id="+id, nil).header.Get("Location")).status)
	second.link.RawQuery = first.link.RawQuery
	assert.Equal(t, http.StatusUnauthorized, second.request("/", nil).status)
}
