package policy

import (
	"github.com/samber/lo"

	"github.com/baton/baton/api"
)

// This file decides what stands between an agent's last word and `done`.

// Answerable reports whether the project's check binds what a task changes. It does
// where no parent's check will: on a task that ends on a branch of its own, and on
// one that works on an issue. A clone is another repository, with other tests.
func Answerable(task api.Spec, taken api.Taken) bool {
	writes := !task.Role.Grant.ReadOnly || task.Role.Plan || task.Role.CanSpawn || len(task.Role.Team) > 0
	return task.ProjectCheck && writes && !task.Remote.Cloned && (task.Parent == "" || task.SpawnedBy != "" || taken.Issue != 0)
}

// Changed reports whether a task's files may differ from those that its work began
// from. Outside git there is no telling.
func Changed(s *api.State) bool {
	return wrote(s) && (s.Work.Repo == "" || s.Work.Commit != lo.FirstOrEmpty(s.Starts) || lo.FromPtr(s.Fork).Changed)
}

// wrote reports whether a task, or a child of it, has had the right to change files.
func wrote(s *api.State) bool { return !s.Role.Grant.ReadOnly || len(s.Children) > 0 }
