package dashboard

import (
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// row is a task in its place in a tree.
type row struct {
	api.Task
	Parent   string // empty for the top
	Level    int    // below the top
	Critical bool
}

// Indent has an item for each level.
func (r row) Indent() []struct{} { return make([]struct{}, r.Level) }

// rowsOf lists a tree, each task before its children, and marks its critical path.
func rowsOf(top api.Task, now time.Time) (rows []row) {
	var add func(r row)
	add = func(r row) {
		rows = append(rows, r)
		path := criticalPath(r.Children, now)
		for _, child := range r.Children {
			add(row{child.Under(r.Task), r.ID, r.Level + 1, r.Critical && path[child.ID]})
		}
	}
	add(row{Task: top, Critical: true})
	return rows
}

// criticalPath returns the siblings that decided when their parent could end. It goes
// back from the last to end, each time to the last that ended before that one began:
// among its dependencies, or if it has none, among those whose slot or result it
// waited for. Nobody waits for a queued task, so none is on the path.
func criticalPath(siblings []api.Task, now time.Time) map[string]bool {
	path := map[string]bool{}
	ran := lo.Filter(siblings, func(t api.Task, _ int) bool { return !t.CreatedAt.IsZero() && t.SpawnedBy == "" })
	for candidates := ran; len(candidates) > 0; {
		last := slices.MaxFunc(candidates, func(a, b api.Task) int { return endOf(a, now).Compare(endOf(b, now)) })
		path[last.ID] = true
		dependencies := lo.Keyify(last.DependsOn)
		candidates = lo.Filter(ran, func(t api.Task, _ int) bool {
			if len(dependencies) > 0 {
				return !path[t.ID] && lo.HasKey(dependencies, t.ID)
			}
			return !path[t.ID] && !endOf(t, now).After(last.CreatedAt)
		})
	}
	return path
}

type timeline struct {
	Bars  []bar
	Ticks []tick
}

type bar struct {
	row
	X, Width string // empty for a task that has not started
}

type tick struct{ X, Label string }

func timelineOf(rows []row, now time.Time) (t timeline) {
	start := rows[0].CreatedAt
	whole := time.Millisecond
	for _, r := range rows {
		if !r.CreatedAt.IsZero() && !start.IsZero() {
			whole = max(whole, endOf(r.Task, now).Sub(start))
		}
	}
	share := func(d time.Duration) string { return percent(float64(max(d, 0)), float64(whole)) }
	for _, r := range rows {
		b := bar{row: r}
		if !r.CreatedAt.IsZero() {
			b.X, b.Width = share(r.CreatedAt.Sub(start)), share(max(endOf(r.Task, now).Sub(r.CreatedAt), whole/300))
		}
		t.Bars = append(t.Bars, b)
	}
	const ticks = 4
	for i := range time.Duration(ticks) {
		t.Ticks = append(t.Ticks, tick{share(whole * i / ticks), lo.Ternary(i == 0, "0", span(whole*i/ticks))})
	}
	return t
}
