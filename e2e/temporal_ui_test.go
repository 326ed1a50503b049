//go:build temporalcli

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTemporalWebUIReadsAsATrace(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.role("coder", "echo coded")
	w.role("tester", "mark testing; await go; echo tested")
	w.role("boss", `[ "$BATON_RESUMES" = 0 ] || { echo Shipped.; exit; }
		code=$(create "Write the parser" coder)
		tests=$(create "Test the parser" tester "\"depends_on\": [$code]")
		create "Polish the parser" coder "\"depends_on\": [$tests]"`, "team: [coder, tester]", "after_fan_out: resume")
	started := w.baton("run", "--detach", "--role", "boss", "--id", "parser", "Ship a parser").ok()
	trace := regexp.MustCompile(`http://\S+`).FindString(started.stderr)
	require.NotEmpty(t, trace, "%s", started)
	w.awaitMark("testing")

	b := w.openBrowser()
	b.visit(trace)
	b.shows("locked", "needs the engine's key", "baton ui --open")
	b.visit(w.uiLink("parser"))
	b.shows("signed-in", "RUNNING")
	assert.NotContains(t, b.evaluate("location.href"), "token")
	b.evaluate(`document.body.replaceChildren()`) // so that what follows is seen on a new page
	b.visit(trace)
	b.shows("running", "RUNNING", "boss: Ship a parser turn 1", "coder: Write the parser", "tester: Test the parser")
	assert.Regexp(t, `^http://baton-\w+\.localhost:\d+/namespaces/default/workflows/parser\b`, b.evaluate("location.href"))
	b.follow("User Metadata")
	b.shows("running-details", "boss: Ship a parser is waiting for 2 of its tasks", "Spent $0.00 of $20.00",
		"coder: Write the parser done", "tester: Test the parser running", "coder: Polish the parser pending")
	b.follow("running")
	b.shows("child", "RUNNING", "parser.2-tester", "tester: Test the parser turn 1")

	w.mark("go")
	w.wait("parser").done()
	b.visit(trace)
	b.shows("finished", "COMPLETED", "Shipped.", "boss: Ship a parser turn 2: results of 3 of its tasks")
	b.follow("User Metadata")
	b.shows("finished-details", "boss: Ship a parser is done", "tester: Test the parser done", "coder: Polish the parser done")
	b.follow("The whole tree")
	b.shows("list", "5 Workflows", "parser.1-coder", "parser.2-tester", "parser.3-coder")

	// An agent's test server learns nothing from a browser that follows a link to it.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, "<!doctype html><body>cookie=%q referer=%q <script>document.write('stored='+localStorage.length)</script>", r.Header.Get("Cookie"), r.Referer())
	}))
	defer server.Close()
	b.evaluate(fmt.Sprintf("location.href = %q", server.URL))
	b.shows("test-server", `cookie="" referer="" stored=0`)

	// The link also works when it is followed from a page of another site.
	b.evaluate(fmt.Sprintf("location.href = %q", trace))
	b.shows("linked", "COMPLETED", "Shipped.")
}
