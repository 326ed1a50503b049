package check

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/mocks"

	"github.com/baton/baton/activities/internal/jobtest"
	"github.com/baton/baton/api"
	"github.com/baton/baton/e2e/scripted/rig"
)

const verdictSchema = "output_schema: {type: object, required: [verdict], properties: {verdict: {enum: [approve, revise]}}}"

func inputOf(s api.State) api.CheckInput {
	return api.CheckInput{Task: s.Spec, Work: s.Work.Workspace}
}

func check(w *jobtest.Worker, in api.CheckInput) api.Checked {
	a := &Activities{Store: w.Store, Programs: w.Programs, Projects: w.Projects, Roles: w.Roles, Files: w.Files, Notes: w.Notes, Waits: w.Waits, Boards: w.Boards}
	return jobtest.Run(w, a.Check, in)
}

func TestATypedResultIsFoundInEachForm(t *testing.T) {
	t.Parallel()
	const good = `{"verdict": "approve"}`
	w := jobtest.New(t)
	in := inputOf(w.Task("judge", verdictSchema))
	for name, c := range map[string]struct {
		text, output string
		fits         bool
	}{
		"an output":      {"Fine.", good, true},
		"the whole text": {good + "\n", "", true},
		"a code fence":   {"Fine.\n```json\n" + good + "\n```\nBye.\n", "", true},
		"prose":          {"Looks fine.\n", "", false},
		"a misfit":       {"", `{"verdict": "maybe"}`, false},
	} {
		in.Text, in.Output = api.Inline(c.text), api.Inline(c.output)
		if checked := check(w, in); c.fits {
			assert.Empty(t, checked.Code, name)
			assert.JSONEq(t, good, w.Text(checked.Output), name)
		} else {
			assert.Equal(t, api.CodeSchemaInvalid, checked.Code, name)
			assert.NotEmpty(t, w.Text(checked.Detail), name)
		}
	}
}

func TestAVerifyThatFailsSaysHow(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ keys, says string }{
		"red":          {"verify: echo out; echo err >&2; exit 3", `status 3: err\s+The end of its output:\nout$`},
		"cannot start": {"verify: [no-such-checker, --all]", `failed: .*no-such-checker`},
		"endless":      {"verify: sleep 600\nmax_duration_secs: 1", `still running after 1s`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := jobtest.New(t)
			checked := check(w, inputOf(w.Task("coder", c.keys)))
			assert.Equal(t, api.CodeVerifyFailed, checked.Code)
			assert.Regexp(t, c.says, w.Text(checked.Detail))
		})
	}
}

func TestAVerifySeesTheTasksFilesAndLeavesNoneOfItsOwn(t *testing.T) {
	t.Parallel()
	w := jobtest.New(t)
	s := w.Task("coder", "verify: touch dropping; test -f work.txt")
	w.Save(&s, map[string]string{"work.txt": "work"})

	assert.Zero(t, check(w, inputOf(s)))

	assert.NoFileExists(t, filepath.Join(w.Edit(s, nil).Dir(), "dropping"))
	var notes string
	_, err := w.Store.ReadLog(t.Context(), s.Key, "", func(e api.Event) error { notes += e.Text + "\n"; return nil })
	require.NoError(t, err)
	assert.Regexp(t, `^Running verify: .*\nverify succeeded in `, notes)
}

func TestTheProjectsCheckStandsInOnlyForAMissingVerify(t *testing.T) {
	t.Parallel()
	w := jobtest.New(t)
	w.Settings.Verify = []string{"false"}
	bare, own := inputOf(w.Task("bare")), inputOf(w.Task("own", "verify: 'true'"))
	assert.Zero(t, check(w, bare), "the workflow did not ask for it")
	bare.ProjectCheck, own.ProjectCheck = true, true
	assert.Equal(t, api.CodeVerifyFailed, check(w, bare).Code)
	assert.Zero(t, check(w, own))
}

func TestAVerifyDoesNotTakeTheAgentsEditOfWhatTheSetupMade(t *testing.T) {
	t.Parallel()
	w := jobtest.New(t)
	w.Write(".gitignore", "generated\n")
	w.Commit("Ignore")
	w.Settings.Workspace.Setup = []string{"cp", "README.md", "generated"}
	s := w.Task("coder", "verify: grep -q right generated")
	require.Equal(t, api.CodeVerifyFailed, check(w, inputOf(s)).Code, "the setup has run, and nothing is mended")

	w.Save(&s, map[string]string{"generated": "right\n"})
	checked := check(w, inputOf(s))
	assert.Equal(t, api.CodeVerifyFailed, checked.Code)
	assert.Regexp(t, `without these files.*"generated"`, w.Text(checked.Detail))

	w.Save(&s, map[string]string{"README.md": "right\n"})
	assert.Zero(t, check(w, inputOf(s)))
}

func TestTheHolderOfAnIssueNeedsAChangeOrANewChildIssue(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		files map[string]string
		cards []api.Card
		want  api.Code
	}{
		"nothing":         {cards: []api.Card{{ID: 7}}, want: api.CodeNoChange},
		"a change":        {files: map[string]string{"work.txt": "work"}},
		"a child":         {cards: []api.Card{{ID: 7}, {ID: 8, Parent: 7, Status: api.IssueOpen}}},
		"a closed child":  {cards: []api.Card{{ID: 7}, {ID: 8, Parent: 7, Status: api.IssueCompleted}}, want: api.CodeNoChange},
		"another's child": {cards: []api.Card{{ID: 7}, {ID: 8, Parent: 6, Status: api.IssueOpen}}, want: api.CodeNoChange},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, engine := jobtest.New(t), &mocks.Client{}
			w.Client = engine
			engine.On("QueryWorkflow", mock.Anything, api.BoardID(w.Project), "", api.CardsQuery, mock.Anything).Return(rig.Answer(api.CardPage{Cards: c.cards}), nil)
			s := w.Task("coder")
			w.Save(&s, c.files)
			in := inputOf(s)
			in.Claim = api.Taken{Claim: api.Claim{Issue: 7}, Starts: s.Starts}
			assert.Equal(t, c.want, check(w, in).Code)
		})
	}
}
