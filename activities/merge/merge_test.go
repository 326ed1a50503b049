package merge

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/baton/baton/activities/internal/jobtest"
	"github.com/baton/baton/api"
)

// wrote returns the work of a new task that saved one file.
func wrote(w *jobtest.Worker, task, path, content string) api.Source {
	s := w.Task(task)
	return w.Save(&s, map[string]string{path: content})
}

func merge(w *jobtest.Worker, into api.State, sources ...api.Source) api.Work {
	into.Work.Unmerged = sources
	a := &Activities{Files: w.Files, Waits: w.Waits}
	return jobtest.Run(w, a.Merge, api.MergeInput{Key: into.Key, Work: into.Work})
}

func TestMergePutsEverySourceOnTheBranchOnce(t *testing.T) {
	t.Parallel()
	w := jobtest.New(t)
	lead, a, b := w.Task("lead"), wrote(w, "a", "a.txt", "A"), wrote(w, "b", "b.txt", "B")

	merged := merge(w, lead, a, b)

	assert.True(t, merged.Settled())
	assert.Equal(t, merged.Commit, w.Git("rev-parse", merged.Branch))
	assert.Equal(t, "README.md\na.txt\nb.txt", w.Git("ls-tree", "--name-only", merged.Commit))
	assert.Equal(t, lead.Work.Commit, w.Git("rev-parse", "main"))
	assert.Empty(t, w.Git("status", "--porcelain"))
	assert.Equal(t, merged, merge(w, lead, a, b), "a repeat")
}

func TestMergeLeavesAConflictForAnAgentAndGoesOn(t *testing.T) {
	t.Parallel()
	w := jobtest.New(t)
	first, rival, other := wrote(w, "a", "same.txt", "A"), wrote(w, "b", "same.txt", "B"), wrote(w, "c", "c.txt", "C")

	merged := merge(w, w.Task("lead"), first, rival, other)

	assert.Equal(t, []api.Source{rival}, merged.Unmerged)
	assert.Empty(t, merged.Marked)
	assert.Equal(t, "A", w.Git("show", merged.Commit+":same.txt"))
	assert.Equal(t, "C", w.Git("show", merged.Commit+":c.txt"))
}
