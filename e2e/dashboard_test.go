package e2e

import (
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestDashboardAdmitsOnlyItsOwnPages(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	d := w.dashboard()
	assert.Equal(t, "127.0.0.1", d.link.Hostname())
	save := url.Values{"kind": {"roles"}, "name": {"new.md"}, "text": {"Be brief."}}
	for name, c := range map[string]struct {
		change func(*http.Request)
		status int
	}{
		"no key":         {func(r *http.Request) { r.URL.RawQuery = "" }, http.StatusUnauthorized},
		"another key":    {func(r *http.Request) { r.URL.RawQuery += "0" }, http.StatusUnauthorized},
		"another host":   {func(r *http.Request) { r.Host = "example.com" }, http.StatusForbidden},
		"another origin": {func(r *http.Request) { r.Header.Set("Origin", "http://127.0.0.1:1") }, http.StatusForbidden},
		"another port":   {func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "same-site") }, http.StatusForbidden},
	} {
		assert.Equal(t, c.status, d.request("/save", save, c.change).status, name)
	}
	assert.Equal(t, http.StatusMethodNotAllowed, d.request("/save?"+save.Encode(), nil).status)
	assert.NoFileExists(t, w.path(".baton/roles/new.md"))
	assert.Equal(t, http.StatusOK, d.request("/save", save).status)

	for _, path := range []string{"/", "/queue", "/history", "/board", "/spend", "/roles", "/listeners", "/edit?kind=listeners", "/static/live.js"} {
		assert.Equal(t, http.StatusUnauthorized, d.request(path, nil, func(r *http.Request) { r.URL.RawQuery = "" }).status, path)
		got := d.request(path, nil)
		assert.Equal(t, http.StatusOK, got.status, "%s: %s", path, got.body)
		assert.Contains(t, got.header.Get("Content-Security-Policy"), "default-src 'none'")
		assert.NotContains(t, got.body, d.link.Query().Get("token"))
	}
	assert.Equal(t, http.StatusNotFound, d.request("/task?id=nobody", nil).status)
	assert.Contains(t, d.request("/issue?id=1", nil).body, "no board yet", "a look made a board")
	assert.Contains(t, w.baton("dashboard", "--json", "--port", d.link.Port()).refused(2, api.CodeBadArgument), "--port")

	if probe, err := net.Listen("tcp", "[::1]:0"); err == nil {
		require.NoError(t, probe.Close())
		d.link.Host = net.JoinHostPort("::1", d.link.Port())
		d.page("/")
	}
}

func TestDashboardShowsAndSteersARun(t *testing.T) {
	t.Parallel()
	const markup = "<img src=x>"
	w := sharedWorld(t)
	w.role("asker", `case $BATON_TURN in
		1) tool no_such_tool || true; must report_usage '{"usd": 0.25, "model": "m-one"}'; echo '`+markup+`' | tee note.txt
		   must ask_user '{"question": "Which `+markup+`?"}';;
		2) keep first; must ask_user '{"question": "And then?"}';;
		*) keep second; [ -e "$MARKS/mended" ];;
		esac`)
	w.settings("members: [{name: desk, role: asker, external: true}]")
	id := w.detach("--role", "asker", "--id", "dash/a&b ?", markup)
	task := "/task?id=" + url.QueryEscape(id)
	asks := func(question string) {
		w.awaitTask(id, question, func(t api.Task) bool { return len(t.Needs) == 1 && strings.HasPrefix(t.Needs[0].Question, question) })
	}
	asks("Which")
	w.baton("todo", id, "--add", markup).ok()
	w.baton("issue", "add", markup, "--body", markup, "--role", "asker").ok()

	d := w.dashboard()
	w.eventually("the question on the first page", func() bool { return strings.Contains(d.words("/"), "Which ") })
	for path, want := range map[string]string{
		"/":                    "Which " + markup + "?",
		"/queue":               "10 " + markup + " asker waiting",
		task:                   "} " + markup,
		task + "&tab=diff":     "note.txt +1",
		task + "&tab=todos":    "pending " + markup,
		task + "&tab=refusals": "refusal no_such_tool",
		"/board":               "asker 1 queued oldest wait",
		"/issue?id=1":          markup,
		"/spend":               "m-one $0.25",
	} {
		assert.Contains(t, d.words(path), want, path)
		assert.NotContains(t, d.page(path), markup, path)
	}
	assert.Contains(t, d.words("/spend?from=2000-01-01&to=2000-12-31"), "spent anything in this period")
	assert.Contains(t, d.request("/trace?id="+url.QueryEscape(id), nil).header.Get("Location"), "/workflows/"+url.PathEscape(id))
	d.accepts("/issue", "id", "1", "change", "comment", "text", "Soon.")
	assert.Contains(t, d.words("/issue?id=1"), "Soon.")

	first := d.version(task)
	d.accepts("/answer", "id", id, "version", first, "text", "The red one")
	asks("And then?")
	assert.Contains(t, w.marked("first"), "The red one")
	assert.Equal(t, api.CodeNotAllowed, d.submit("/answer", "id", id, "version", first, "text", "The blue one").Code, "an old page answered a new question")
	d.accepts("/answer", "id", id, "version", d.version(task), "text", "Stop")
	w.wait(id).ended(api.StatusFailed, api.CodeAgentFailed)
	w.eventually("the task among the finished", func() bool { return strings.Contains(d.words("/"), "asker failed agent-failed") })

	w.mark("mended")
	assert.Equal(t, api.CodeBadArgument, d.submit("/retry", "id", id, "budget", "lots").Code)
	d.accepts("/retry", "id", id, "budget", "$7")
	assert.InDelta(t, 7, w.wait(id).done().Grant.Budget, 0)
	d.accepts("/continue", "id", id, "text", "One thing more")
	w.wait(id).done()
	assert.Contains(t, w.marked("second"), "One thing more")
}

func TestDashboardAppliesFilesAndDecidesOnIssues(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", "keep prompt", onOpenIssues)
	world.role("critic", "", "permissions: [review_issues]")
	world.role("auditor", "", "permissions: [review_issues]", "dispatch: {trigger: has_in_review_issues, label: security}")
	w := world.team()
	d := w.dashboard()
	decide := func(id, change, text string) string {
		return d.accepts("/issue", "id", id, "change", change, "text", text)
	}

	const offered = `(open|claimed|in.review)\.$` // The dispatcher does not wait for the answer.

	w.settings("members: [{name: desk, role: critic, external: true}]")
	d.accepts("/apply")
	require.Contains(t, d.words("/board"), "desk external idle")

	w.add(api.Draft{})
	w.awaitIssue(1, api.IssueInReview)
	assert.Contains(t, d.words("/"), "#1 Work 1 is in review", "no agent reviews an issue without the label")
	assert.Equal(t, "/diff?id=1", d.workOn("/"))
	assert.Equal(t, api.CodeBadArgument, d.submit("/issue", "id", "1", "change", "reject").Code, "a rejection needs a note")
	assert.Equal(t, api.CodeBadArgument, d.submit("/issue", "id", "1", "change", "complete").Code)
	assert.Regexp(t, `^Issue #1 is `+offered, decide("1", "reject", "Handle the empty case"))
	w.awaitIssue(1, api.IssueInReview)
	assert.Contains(t, w.marked("prompt"), "Handle the empty case")

	w.add(api.Draft{DependsOn: []int{1}})
	assert.Equal(t, "Issue #1 is abandoned.", decide("1", "abandon", ""))
	assert.Contains(t, d.words("/"), "#2 Work 1 is blocked")
	assert.Regexp(t, `^Issue #2 is `+offered, decide("2", "reopen", "Do without it"))
	w.awaitIssue(2, api.IssueInReview)
	assert.Equal(t, "Issue #2 is completed.", decide("2", "approve", ""))
	assert.Equal(t, api.CodeNotAllowed, d.submit("/issue", "id", "2", "change", "reject", "text", "From an old page").Code)
	assert.Contains(t, d.words("/issue?id=2"), "Do without it")
	assert.Contains(t, d.words("/"), "Nothing waits for you")
}

func TestDashboardLeadsAReviewerToAllTheWork(t *testing.T) {
	t.Parallel()
	world := sharedWorld(t)
	world.role("dev", `must claim_issue '{"issue_id": 1}'; echo x >"$(cat).txt"`, "permissions: [work_issues]")
	world.role("critic", "", "permissions: [review_issues]")
	w := world.team("desk:critic:external")
	w.add(api.Draft{})
	d := w.dashboard()
	work := func(name string) {
		w.run("--role", "dev", "--id", "Not a ref: "+name+w.uniqueID(), name).done()
		w.awaitIssue(1, api.IssueInReview)
	}

	work("first")
	assert.Contains(t, d.words(d.workOn("/")), "first.txt +1")
	d.accepts("/issue", "id", "1", "change", "reject", "text", "And the other")
	w.write("unrelated.txt", "x\n")
	w.commit("Go on meanwhile")
	work("second")
	for _, path := range []string{"/", "/issue?id=1"} {
		diff := d.words(d.workOn(path))
		assert.Contains(t, diff, "first.txt +1 −0 added second.txt +1", path)
		assert.NotContains(t, diff, "unrelated.txt", path)
	}
	assert.Equal(t, []string{"first.txt", "second.txt"}, w.changed("#1"))
}

func TestDashboardEditsFilesAsTheyAreChecked(t *testing.T) {
	t.Parallel()
	w := sharedWorld(t)
	const file, edit = ".baton/roles/coder.yaml", "/edit?kind=roles&file=.baton/roles/coder.yaml"
	const original = "\ufeffcommand: [cat]\r\nskills: [cobol]\r\n"
	w.write(file, original)
	w.role("boss", `cat "$BATON_SYSTEM_PROMPT_FILE"`, "team: [coder]")
	d := w.dashboard()
	version := d.version(edit)
	save := func(text string) api.Error {
		return d.submit("/save", "kind", "roles", "file", file, "version", version, "text", text)
	}

	for text, want := range map[string]string{
		"command: [cat]\nbudget: lots\n": file + ":2",
		"":                               "empty",
		"name: other\ncommand: [cat]\n":  `boss.yaml`,
	} {
		refusal := save(text)
		assert.Equal(t, api.CodeBadFile, refusal.Code, text)
		assert.Contains(t, refusal.Message, want)
	}
	for _, form := range [][]string{{"name", "coder.yaml"}, {"name", "../up.yaml"}, {"name", "a.txt"}, {"file", "README.md"}} {
		assert.NotEmpty(t, d.submit("/save", append(form, "kind", "roles", "text", "description: x")...).Code, form)
	}
	assert.Equal(t, http.StatusBadRequest, d.request("/edit?kind=roles&file=README.md", nil).status)
	require.Equal(t, original, w.read(file))

	require.Empty(t, save("command: [cat]\nskills: [fortran]\n").Code)
	assert.Contains(t, save("command: [cat]\n").Message, "has changed since")
	assert.Equal(t, strings.Replace(original, "cobol", "fortran", 1), w.read(file))
	assert.Contains(t, w.run("--role", "boss", "Go.").done().Text, "Skills: fortran")

	listener := func(role string) api.Error {
		return d.submit("/save", "kind", "listeners", "name", "yearly.yaml", "text",
			"enabled: false\nsource: {type: cron, schedule: '0 0 1 1 *'}\naction: {role: "+role+", prompt: Go.}")
	}
	assert.Contains(t, listener("nobody").Message, "nobody")
	assert.NoDirExists(t, w.path(".baton/listeners"))
	assert.Contains(t, listener("coder").Message, "Saved and applied")
	assert.Contains(t, d.words("/listeners"), "disabled")
	assert.Contains(t, d.accepts("/listener", "name", "yearly", "enable", "yes"), "enabled")
	assert.Contains(t, d.accepts("/listener", "name", "yearly"), "disabled")

	stranger := w.at(filepath.Join(w.dir, "stranger"))
	assert.Equal(t, api.CodeUntrustedProject, stranger.dashboard("-C", ".").submit("/save", "kind", "roles", "name", "a.md", "text", "Hi.").Code)
	entries, err := os.ReadDir(stranger.project)
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func TestDashboardFollowsTheEngineAndDoesNotRestartIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	d := w.dashboard()
	d.page("/")

	// To another home with the key, this engine is a cluster.
	remote := w.with(t)
	remote.setenv(append(w.exports(), "BATON_HOME="+filepath.Join(w.dir, "other-home"))...)
	other := remote.dashboard()
	assert.NotEqual(t, d.link.RawQuery, other.link.RawQuery)
	assert.Contains(t, other.words("/"), "No task is under way")

	w.baton("down").ok()
	w.eventually("the page to say that the engine is down", func() bool { return strings.Contains(d.request("/", nil).body, "no engine is running") })
	w.baton("status").exits(3)
	w.engine()
	d.page("/")
}
