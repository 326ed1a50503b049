package roles

import (
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/api"
)

// rolePermissions is what a role, or a spawn policy, may grant.
var rolePermissions = []string{"create_pr", "comment", "label_issue", "manage_issues", "work_issues", "review_issues"}

// alwaysHeld may be listed, and is never part of a grant.
const alwaysHeld = "get_pr_comments"

// permissions returns a sorted set.
func (v value) permissions() []string {
	var held []string
	for _, name := range v.list() {
		switch name = strings.ToLower(name); {
		case slices.Contains(rolePermissions, name):
			held = append(held, name)
		case name != alwaysHeld:
			v.fail("%q is not a permission that a role can grant; use %s", api.Clip(name, 60), strings.Join(rolePermissions, ", "))
		}
	}
	slices.Sort(held)
	return slices.Compact(held)
}

var spawnPolicyKeys = newTable([]key[api.SpawnPolicy]{
	{name: "max_tasks", set: func(p *api.SpawnPolicy, v value) { p.MaxTasks = v.count(1, api.MaxChildren) }},
	{name: "backends", set: func(p *api.SpawnPolicy, v value) { p.Backends = v.list() }},
	{name: "models", set: func(p *api.SpawnPolicy, v value) { p.Models = v.list() }},
	{name: "tools", set: func(p *api.SpawnPolicy, v value) { p.Tools = v.permissions() }},
	{name: "repos", set: func(p *api.SpawnPolicy, v value) { p.Repos = v.repos() }},
	{name: "allow_pre_claim", set: func(p *api.SpawnPolicy, v value) { p.AllowPreClaim = v.flag() }},
	{name: "max_budget", set: func(p *api.SpawnPolicy, v value) { p.MaxBudget = v.money() }},
	{name: "priority", set: func(p *api.SpawnPolicy, v value) { p.Priority = v.priority() }},
	{name: "read_only", set: func(p *api.SpawnPolicy, v value) { p.ReadOnly = new(v.flag()) }},
})

// spawnPolicy refuses an unknown key, because a misspelt bound is no bound.
func (v value) spawnPolicy() *api.SpawnPolicy {
	p := &api.SpawnPolicy{MaxTasks: 1, Priority: api.DefaultPriority}
	spawnPolicyKeys.decode(v, p, unknownFails)
	return p
}

var repoName = regexp.MustCompile(`^[\w.-]+(/[\w.-]+)+$`)

func (v value) repos() []string {
	repos := v.list()
	for _, repo := range repos {
		if !repoName.MatchString(repo) {
			v.fail("write a repository as owner/name, not %q", api.Clip(repo, 60))
		}
	}
	return repos
}

var triggers = []string{"has_open_issues", "has_in_review_issues", "idle", "always"}

var dispatchKeys = newTable([]key[Dispatch]{
	{name: "trigger", set: func(d *Dispatch, v value) { d.Trigger = v.oneOf(triggers...) }},
	{name: "max", set: func(d *Dispatch, v value) { d.Max = new(v.count(0, api.MaxChildren)) }},
	{name: "pre_claim", set: func(d *Dispatch, v value) { d.PreClaim = new(v.flag()) }},
	{name: "label", set: func(d *Dispatch, v value) { d.Label = v.word() }},
})

func (v value) dispatch() *Dispatch {
	d := &Dispatch{}
	if set := dispatchKeys.decode(v, d, unknownWarns); v.kind == kindMap && !set["trigger"].present() {
		v.fail("has no trigger; add one of %s", strings.Join(triggers, ", "))
	}
	return d
}
