package roles

import (
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// rolePermissions is what a role, or a spawn policy, may grant.
var rolePermissions = []string{
	api.PermCreatePR, api.PermComment, api.PermLabelIssue, api.PermManageIssues, api.PermWorkIssues, api.PermReviewIssues,
}

// taskPermissions is what a task file may grant.
var taskPermissions = slices.Concat(rolePermissions, []string{api.PermMergePR, api.PermCreateRepository})

// alwaysHeld may be listed, and is never part of a grant.
const alwaysHeld = "get_pr_comments"

// permissions returns a sorted set.
func (v value) permissions(grantable []string) []string {
	var held []string
	for _, name := range v.list() {
		switch name = strings.ToLower(name); {
		case slices.Contains(grantable, name):
			held = append(held, name)
		case name != alwaysHeld:
			v.fail("%q is not a permission that can be granted here; use %s", api.Clip(name, 60), strings.Join(grantable, ", "))
		}
	}
	slices.Sort(held)
	return slices.Compact(held)
}

var spawnPolicyKeys = newTable([]key[api.SpawnPolicy]{
	{name: "max_tasks", set: func(p *api.SpawnPolicy, v value) { p.MaxTasks = v.count(1, api.MaxChildren) }},
	{name: "backends", set: func(p *api.SpawnPolicy, v value) {
		p.Backends = lo.Map(v.list(), func(name string, _ int) string { return strings.ToLower(name) })
	}},
	{name: "models", set: func(p *api.SpawnPolicy, v value) { p.Models = v.list() }},
	{name: "tools", set: func(p *api.SpawnPolicy, v value) { p.Tools = v.permissions(rolePermissions) }},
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

// SpawnPolicy reads the JSON of a request's spawn policy as if it stood in a
// role. It returns nil if there is none.
func (s *Snapshot) SpawnPolicy(data []byte) (*api.SpawnPolicy, error) {
	if len(data) == 0 {
		return nil, nil //nolint:nilnil // No policy is not an error.
	}
	f := newFile("spawn_policy")
	var policy *api.SpawnPolicy
	if root, p := parseJSON(lineEnds.Replace(string(data))); p != nil {
		f.add(p)
	} else if root.kind != kindNull {
		policy = value{root, &f.decoder, "spawn_policy"}.spawnPolicy()
	}
	if len(f.errors) > 0 {
		return nil, api.Errorf(api.CodeBadArgument, "%v", f.refusal(f.errors))
	}
	return s.resolve(policy), nil
}

// resolve returns p with models in place of tiers, since queue_task compares
// the model that an asked tier stands for.
func (s *Snapshot) resolve(p *api.SpawnPolicy) *api.SpawnPolicy {
	if p == nil || len(p.Models) == 0 {
		return p
	}
	resolved := *p
	resolved.Models = lo.Uniq(lo.Compact(lo.Map(p.Models, func(name string, _ int) string { return s.Model(name) })))
	return &resolved
}

var repoName = regexp.MustCompile(`^[\w.-]+(/[\w.-]+)+$`)

func (v value) repos() []string {
	return lo.Map(v.list(), func(name string, _ int) string { return v.repo(name) })
}

// repo checks a name that v holds.
func (v value) repo(name string) string {
	if !repoName.MatchString(name) {
		v.fail("write a repository as owner/name, not %q", api.Clip(name, 60))
	}
	return name
}

var triggers = []string{string(api.TriggerOpen), string(api.TriggerReview), string(api.TriggerIdle), string(api.TriggerAlways)}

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
