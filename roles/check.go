package roles

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/samber/lo"
)

// A Verdict says what is wrong with a role or listener file. Its lists are never nil.
type Verdict struct {
	File     string   `json:"file"`
	Name     string   `json:"name"`
	OK       bool     `json:"ok"`
	Warnings []string `json:"warnings"`
	Errors   []string `json:"errors"`
}

// Report describes one role file.
type Report struct {
	Verdict
	Description string   `json:"description"`
	Model       string   `json:"model"`
	Tools       []string `json:"tools"` // nil is all of them
}

// A Judge adds to the verdict on a role what only the machine knows.
type Judge func(*Role) (warnings []string, err error)

// JudgedBy returns a library whose reports include the judge's word.
func (l *Library) JudgedBy(judge Judge) *Library {
	judged := *l
	judged.judge = judge
	return &judged
}

// List reports on the role that each name stands for, in the order of names.
func (l *Library) List() []Report { return l.reports(l.winners()) }

// Check reports on the files at paths, and those in the directories among
// them. With no paths it takes every file of the project and of the home.
func (l *Library) Check(paths ...string) []Report {
	if len(paths) == 0 {
		return l.reports(slices.Concat(l.project, l.home))
	}
	// The files may be on each other's teams without being installed.
	given := &Library{byName: map[string]*file{}}
	var all []*file
	for _, path := range paths {
		var files []*file
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			files = walk(path).files
		} else {
			files = []*file{readFile(os.DirFS(filepath.Dir(path)), filepath.Base(path), path)}
		}
		given.register(files)
		all = append(all, files...)
	}
	both := &Library{byName: maps.Clone(l.byName), judge: l.judge, dir: l.dir, servers: l.servers}
	maps.Copy(both.byName, given.byName)
	return both.named().reports(all)
}

func (l *Library) reports(files []*file) []Report {
	return lo.Map(files, func(f *file, _ int) Report {
		_, team := l.members(f)
		r, errs := f.role, f.messages(slices.Concat(f.Errors, team))
		_, lacking := l.serversOf(r)
		warnings := append(f.messages(f.Warnings), lacking...)
		if l.judge != nil && len(errs) == 0 {
			doubts, err := l.judge(r)
			for _, doubt := range doubts {
				warnings = append(warnings, r.File+": "+doubt)
			}
			if err != nil {
				errs = append(errs, r.File+": "+err.Error())
			}
		}
		return Report{Verdict{r.File, r.Name, len(errs) == 0, warnings, errs}, r.Description, r.Model, r.Tools}
	})
}
