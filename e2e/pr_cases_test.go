package e2e

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/api"
)

func planWithPR(t *testing.T, h hosted) {
	h.role("coder", `echo work >"$(head -n 1)"; printf Wrote`)
	h.write(".baton/plan.yaml", "steps: [{id: a, role: coder, prompt: one}, {id: b, role: coder, prompt: two}]\n")

	task := h.run("--pr", "--file", h.path(".baton/plan.yaml")).done()

	pull := h.onlyPull()
	assert.Equal(t, pull.URL, task.PR)
	assert.Contains(t, pull.Body, "Wrote")
	assert.Equal(t, []string{"README.md", "one", "two"}, h.branchFiles(pull.Commit))
}

func shallowCheckout(t *testing.T, h hosted) {
	h.pushByHand("main", "old.txt", "old")
	h.git("push", "--quiet", h.hub.Site().Remote(h.repo), "HEAD:refs/heads/side")
	h.pushByHand("side", "side.txt", "side")
	shallow := func(branch string) *world {
		w := h.at(filepath.Join(h.dir, "shallow-"+branch))
		w.git("clone", "--quiet", "--template=", "--depth=1", "--branch", branch, h.hub.Site().URL+"/"+h.repo+".git", ".")
		w.role("lead", "echo work >work.txt")
		w.trust()
		return w
	}

	w := shallow("main")
	h.pushByHand("main", "new.txt", "new")
	task := w.run("--pr", "Go").done()
	assert.Equal(t, w.git("rev-parse", task.Branch), h.onlyPull().Commit)
	w.git("fsck", "--no-dangling")

	// What it shares with main lies beyond its first commit.
	w = shallow("side")
	w.git("switch", "--quiet", "--detach")
	assert.Contains(t, w.run("--pr", "Go").refused(2, api.CodeBadArgument), "git fetch --unshallow")
	w.git("fetch", "--quiet", "--unshallow")
	assert.NotEmpty(t, w.run("--pr", "Go").done().PR)
}

func watchedLabel(t *testing.T, h hosted) {
	issue := h.hub.OpenIssue(h.repo, "ann", "Not for Baton", "")
	h.role("dev", "true", "permissions: [create_pr]")
	h.role("triage", try("watched", "label_issue", `{"number": 1, "add": ["bug", " Baton"]}`)+
		`must label_issue '{"number": 1, "add": ["docs"]}'`, "permissions: [label_issue]")
	h.listenerFile("issues", "source: {type: forge, label: baton}", "enabled: false", "action: {role: dev}")
	h.baton("apply").ok()

	h.run("--role", "triage", "Go").done()

	assert.Equal(t, []string{"docs"}, h.hub.Labels(h.repo, issue))
	assert.Equal(t, api.CodeNotAllowed, h.refusal("watched").Code)
}
