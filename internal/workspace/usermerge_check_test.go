package workspace

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baton/baton/api"
)

func TestTheTargetMovesOnlyToATreeThatPassed(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for name, c := range map[string]struct {
		// meanwhile is what the user does during the first check, or with always during each.
		meanwhile string
		always    bool
		checks    int
		code      api.Code
	}{
		"nothing":                  {meanwhile: ":", checks: 1},
		"a commit":                 {meanwhile: "echo 2 >b; ci", checks: 2},
		"a commit with no change":  {meanwhile: "git commit -q --allow-empty -m empty", checks: 1},
		"a switch of branch":       {meanwhile: "git checkout -qb side; echo 2 >b; ci", checks: 1},
		"commits without end":      {meanwhile: "echo more >>b; ci", always: true, checks: maxChecks, code: api.CodeLocalChanges},
		"an edit that is in a way": {meanwhile: "echo mine >a", checks: 1, code: api.CodeLocalChanges},
		"a conflict":               {meanwhile: "echo mine >a; ci", checks: 1, code: api.CodeMergeConflict},
		"a commit on its branch":   {meanwhile: "git checkout -q baton/x.t; echo 2 >b; ci; git checkout -q main", checks: 1, code: api.CodeNotAllowed},
	} {
		for _, squash := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/squash=", squash), func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, "")
				f.task("t", "echo task >a")
				var trees []string
				var left string
				_, err := Merge(t.Context(), f.state("t"), MergeOptions{Squash: squash, Check: func(_ context.Context, candidate Candidate) error {
					if trees = append(trees, f.sh("git rev-parse "+candidate.Commit+"^{tree}")); len(trees) == 1 || c.always {
						left = f.sh(c.meanwhile + "; git rev-parse main")
					}
					return nil
				}})
				require.Len(t, trees, c.checks)
				if c.code != "" {
					requireCode(t, err, c.code, "nothing was changed")
					assert.Equal(t, left, f.sh("git rev-parse main"))
					return
				}
				require.NoError(t, err)
				assert.Equal(t, trees[c.checks-1], f.sh("git merge-base --is-ancestor "+left+" main; git rev-parse main^{tree}; git status --porcelain"))
			})
		}
	}
}

func TestOfTwoRacingMergesThatAreRedTogetherOneLands(t *testing.T) {
	t.Parallel()
	for _, into := range []string{"main", "idle"} {
		f := newFixture(t, "git branch idle")
		keys := []string{"one", "two"}
		for _, key := range keys {
			f.task(key, "echo x >"+key)
		}
		var checking, merging sync.WaitGroup
		checking.Add(len(keys))
		errs := make([]error, len(keys))
		for i, key := range keys {
			arrive := sync.OnceFunc(checking.Done)
			merging.Go(func() {
				defer arrive()
				_, errs[i] = Merge(t.Context(), f.state(key), MergeOptions{Into: into, Check: func(ctx context.Context, c Candidate) error {
					arrive()
					checking.Wait()
					if repository(f.root.Repo).run(ctx, "rev-parse", c.Commit+":one", c.Commit+":two") == nil {
						return api.Errorf(api.CodeVerifyFailed, "red")
					}
					return nil
				}})
			})
		}
		merging.Wait()
		require.NotEqual(t, errs[0] == nil, errs[1] == nil, "%v", errs)
		requireCode(t, cmp.Or(errs...), api.CodeVerifyFailed, "red")
		assert.Regexp(t, `^a:a b:b (one|two):x$`, f.files(into))
		assert.Empty(t, f.sh("git status --porcelain"))
	}
}
