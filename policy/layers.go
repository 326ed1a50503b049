package policy

import (
	"slices"
	"strings"

	"github.com/baton/baton/api"
)

// maxNamed is how many steps of a cycle a message names before it skips to the end.
const maxNamed = 30

// Layers checks a graph of steps and returns their indexes by layer. ids[i]
// depends on the IDs in deps[i], in any order. A step is one layer after the
// last of its dependencies, and a layer keeps the order of ids.
//
// A blank or repeated ID is bad-argument, an unknown one unknown-task, and a
// cycle dependency-cycle, naming it ("a → b → a").
func Layers(ids []string, deps [][]string) ([][]int, *api.Error) {
	edges, err := link(ids, deps)
	if err != nil {
		return nil, err
	}
	depths, cycle := measure(edges)
	if cycle != nil {
		return nil, cycleError(ids, cycle)
	}
	var layers [][]int
	for i, depth := range depths {
		for len(layers) < depth {
			layers = append(layers, nil)
		}
		layers[depth-1] = append(layers[depth-1], i)
	}
	return layers, nil
}

// Cycle returns the indexes of the steps in the cycle that [Layers] names, if it
// names one. Each depends on the next, and the last on the first.
func Cycle(ids []string, deps [][]string) []int {
	edges, _ := link(ids, deps) // a graph that cannot be linked has no edges
	_, cycle := measure(edges)
	return cycle
}

// link turns IDs into indexes.
func link(ids []string, deps [][]string) ([][]int, *api.Error) {
	index := make(map[string]int, len(ids))
	for i, id := range ids {
		if strings.TrimSpace(id) == "" {
			return nil, api.Errorf(api.CodeBadArgument, "step %d has no id; give every step one", i+1)
		}
		if first, repeated := index[id]; repeated {
			return nil, api.Errorf(api.CodeBadArgument, "steps %d and %d both have the id %q; rename one", first+1, i+1, api.Title(id))
		}
		index[id] = i
	}
	edges := make([][]int, len(ids))
	for i, id := range ids[:min(len(ids), len(deps))] {
		for _, dep := range deps[i] {
			j, known := index[dep]
			if !known {
				return nil, api.Errorf(api.CodeUnknownTask, "step %q depends on %q, and no step has that id; add the step, or remove the dependency",
					api.Title(id), api.Clip(dep, api.TitleBytes))
			}
			edges[i] = append(edges[i], j)
		}
	}
	return edges, nil
}

// measure returns the length of the longest chain that ends in each step, or
// else the first cycle that it meets.
func measure(edges [][]int) (depths, cycle []int) {
	const onPath = -1
	depths = make([]int, len(edges))
	var path []int
	var visit func(i int) bool
	visit = func(i int) bool {
		if depths[i] == onPath {
			cycle = path[slices.Index(path, i):]
		}
		if depths[i] != 0 {
			return cycle == nil
		}
		depths[i], path = onPath, append(path, i)
		deepest := 0
		for _, j := range edges[i] {
			if !visit(j) {
				return false
			}
			deepest = max(deepest, depths[j])
		}
		depths[i], path = deepest+1, path[:len(path)-1]
		return true
	}
	for i := range edges {
		if !visit(i) {
			return nil, cycle
		}
	}
	return depths, nil
}

func cycleError(ids []string, cycle []int) *api.Error {
	var names []string
	for _, i := range cycle {
		names = append(names, api.Title(ids[i]))
	}
	if len(names) > maxNamed {
		names = slices.Replace(names, maxNamed-2, len(names)-1, "…")
	}
	return api.Errorf(api.CodeDependencyCycle, "%s → %s is a cycle, in which each step waits for the next; remove one of these dependencies",
		strings.Join(names, " → "), names[0])
}
