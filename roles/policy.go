package roles

import (
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/decode"
	"github.com/baton/baton/policy"
)

// alwaysHeld may be listed, and is never part of a grant.
const alwaysHeld = "get_pr_comments"

// permissions is a sorted set of those that are grantable.
func permissions(grantable []string) decode.Type {
	names := decode.OneOf(slices.Concat(grantable, []string{alwaysHeld})...)
	return decode.New(decode.Shape(names.Schema, "array", "string"), func(v decode.Value) (held []string) {
		for _, name := range v.Names() {
			switch name = strings.ToLower(name); {
			case slices.Contains(grantable, name):
				held = append(held, name)
			case name != alwaysHeld:
				v.Fail("%q is not a permission that can be granted here; use %s", api.Clip(name, 60), strings.Join(grantable, ", "))
			}
		}
		slices.Sort(held)
		return slices.Compact(held)
	})
}

// spawnPolicy refuses an unknown key, because a misspelt bound is no bound.
var spawnPolicy = decode.Struct(api.SpawnPolicy{MaxTasks: 1, Priority: api.DefaultPriority}, decode.Keys{
	{Name: "max_tasks", Type: count, Doc: "Tasks that it may queue."},
	{Name: "backends", Type: each(func(_ decode.Value, name string) string { return strings.ToLower(name) }), Doc: "The backends that it may choose."},
	{Name: "models", Type: decode.Names, Doc: "The models and tiers that it may choose."},
	{Name: "tools", Type: permissions(policy.RolePermissions()), Doc: "The permissions that it may grant."},
	{Name: "repos", Type: each(repo), Doc: "The repositories that it may choose, as owner/name."},
	{Name: "allow_pre_claim", Type: decode.Flag, Doc: "It may claim an issue for the task."},
	{Name: "max_budget", Type: decode.Money, Doc: "USD, for each task."},
	priorityKey,
	{Name: "read_only", Type: decode.Flag, Doc: "Whether the tasks are read-only."},
})

// SpawnPolicy reads the JSON of a request's spawn policy as if it stood in a
// role. It returns nil if there is none.
func (s *Snapshot) SpawnPolicy(data []byte) (*api.SpawnPolicy, error) {
	if len(data) == 0 {
		return nil, nil //nolint:nilnil // No policy is not an error.
	}
	v, err := argument("spawn_policy", data)
	if err != nil || !v.Present() {
		return nil, err
	}
	policy := spawnPolicy.Read(v).(api.SpawnPolicy)
	if err := decode.Refusal(v.Path, v.D.Errors...); err != nil {
		return nil, api.Errorf(api.CodeBadArgument, "%v", err)
	}
	return s.resolve(&policy), nil
}

// argument parses JSON that came in a request, to be read as if it stood in a file.
func argument(name string, data []byte) (decode.Value, error) {
	root, p := decode.JSON(string(data))
	if p != nil {
		return decode.Value{}, api.Errorf(api.CodeBadArgument, "%s", p.In(name))
	}
	return decode.Value{Node: root, D: &newFile(name).Decoder, Path: name}, nil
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

// each is a list of names, which pass through check.
func each(check func(v decode.Value, name string) string) decode.Type {
	return decode.Like(decode.Names, func(v decode.Value) []string {
		return lo.Map(v.Names(), func(name string, _ int) string { return check(v, name) })
	})
}

var ownerAndName = regexp.MustCompile(`^[\w.-]+(/[\w.-]+)+$`)

// repo checks a name that v holds.
func repo(v decode.Value, name string) string {
	if !ownerAndName.MatchString(name) {
		v.Fail("write a repository as owner/name, not %q", api.Clip(name, 60))
	}
	return name
}
