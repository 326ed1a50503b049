package roles

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/decode"
)

// maxListeners bounds the Schedules that one project puts on an engine.
const maxListeners = 200

// ListenerReport describes one listener file.
type ListenerReport struct {
	Verdict
	Source string `json:"source"`
}

// Listeners reads the project's listener files. If any is broken it returns no
// listener, and an error with every problem that it found.
func (l *Library) Listeners(settings Settings) (listeners []Listener, err error) {
	var problems []string
	var code api.Code
	for _, f := range l.listenerFiles(nil, settings) {
		if len(f.Errors) > 0 {
			code, problems = lo.CoalesceOrEmpty(code, f.Errors[0].Code), append(problems, f.messages(f.Errors)...)
		}
		listeners = append(listeners, f.Listener)
	}
	if len(problems) > 0 {
		return nil, api.Errorf(code, "%s", strings.Join(problems, "\n"))
	}
	return listeners, nil
}

// CheckListeners reports on the files at paths, and those in the directories among
// them. With no paths it takes the project's.
func (l *Library) CheckListeners(settings Settings, paths ...string) []ListenerReport {
	return lo.Map(l.listenerFiles(paths, settings), func(f listenerFile, _ int) ListenerReport {
		return ListenerReport{Verdict{f.role.File, f.Name, len(f.Errors) == 0, f.messages(f.Warnings), f.messages(f.Errors)}, f.Source}
	})
}

func (l *Library) listenerFiles(paths []string, settings Settings) (files []listenerFile) {
	l = l.tallied()
	if len(paths) == 0 {
		dir := filepath.Join(l.dir, ".baton", "listeners")
		if _, err := os.Lstat(dir); missing(err) && !l.unsaved.in(dir) {
			return nil
		}
		return l.listenersIn(dir, settings)
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			files = append(files, l.listenersIn(path, settings)...)
		} else {
			files = append(files, l.readListener(path, settings))
		}
	}
	return files
}

func (l *Library) listenersIn(dir string, settings Settings) (files []listenerFile) {
	entries, err := os.ReadDir(dir)
	added := l.unsaved.in(dir)
	if err != nil && (!added || !missing(err)) {
		return []listenerFile{{file: brokenFile(dir, decode.Unreadable(err))}}
	}
	names := lo.Map(entries, func(e os.DirEntry, _ int) string { return e.Name() })
	if added {
		names = lo.Uniq(append(names, filepath.Base(l.unsaved.path)))
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return strings.HasPrefix(name, ".") || !slices.Contains([]string{".json", ".yaml", ".yml"}, extension(name))
	})
	if len(names) > maxListeners {
		return []listenerFile{{file: brokenFile(dir, decode.TooLarge(decode.Position{}, "has %d listeners; keep at most %d", len(names), maxListeners))}}
	}
	first := map[string]string{}
	for _, name := range names {
		f := l.readListener(filepath.Join(dir, name), settings)
		if !l.tally.admit(f.Snapshot) {
			return []listenerFile{{file: brokenFile(dir, decode.TooLarge(decode.Position{}, "its listeners %s; keep fewer", tooHeavy))}}
		}
		if other, taken := first[foldName(f.Name)]; taken {
			f.Fail(decode.Position{Line: 1}, "name", "the listener in %s is also called %s; rename one", other, f.Name)
		}
		files, first[foldName(f.Name)] = append(files, f), name
	}
	return files
}
