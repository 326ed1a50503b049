package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/baton/baton/api"
	"github.com/baton/baton/roles"
	"github.com/baton/baton/worker/config"
)

// settingsTemplate sets nothing, so that the home's settings still apply.
const settingsTemplate = `# Baton's settings for this project. Each value shown is the default; remove
# the # before a line to change it. BATON_* variables win over this file, and it
# wins over the config.yaml in Baton's home, where the machine's settings are.

orchestration:
  # max_depth: 2                     # levels of tasks below the root
  # max_resumes: 15                  # times that a task may go on with its children's results
  # max_tasks: 25                    # children that one agent may create
  # max_concurrent_subagents: 4      # children of one task that run at once
  # default_max_duration_secs: 3600  # an agent's running time; waiting does not count

# A role's model may name a tier.
tiers:
  # nano: haiku
  # micro: sonnet
  # deci: opus

# Files of this project that agents are given.
# instructions: [AGENTS.md, CLAUDE.md]
`

const leadTemplate = `---
# The role that "baton run" starts. Its prompt is below; "baton roles check" checks this file.
name: %s
description: %s
# Whom it may hand work to. "baton roles list" shows every role.
team: [%s]
# resume: it reads its team's results and goes on. compile: they are joined as the answer.
after_fan_out: %s
# USD, for it and its team together.
budget: %g
---
%s
`

const leadRole = "lead"

// initReport is what `baton init` prints.
type initReport struct {
	trustReport
	Created []string `json:"created"`
	Kept    []string `json:"kept"`
}

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write settings and a lead role to edit, and trust the project",
		Long: `Write .baton/config.yaml and .baton/roles/lead.md, and trust the project.

The lead is the built-in one, with the project's .claude/agents added to its team.
Settings or a lead that you already have are kept.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.initProject() },
	}
}

func (a *app) initProject() error {
	home, err := config.FindHome()
	if err != nil {
		return err
	}
	dir, err := config.FindProject(a.dir)
	if err != nil {
		return err
	}
	own := filepath.Join(dir, ".baton")
	if home.IsIn(dir) {
		return api.Errorf(api.CodeBadArgument, "%s is Baton's home, so it cannot hold a project's files; run init in a project, or move BATON_HOME", own)
	}
	settingsFile, err := config.SettingsFile(own)
	if err != nil {
		return err
	}
	library := roles.Load(dir, home.Roles())
	leadFile, leadText, err := a.draftLead(dir, library)
	if err != nil {
		return err
	}

	report := initReport{trustReport{Project: dir, Trusted: true}, []string{}, []string{}}
	err = errors.Join(
		report.create(cmp.Or(settingsFile, filepath.Join(own, "config.yaml")), settingsTemplate),
		report.create(leadFile, leadText))
	if err != nil {
		return api.Errorf(api.CodeBadFile, "cannot write the project's files: %v; make %s a directory that you can write to", err, own)
	}
	if err := config.Trust(home, dir); err != nil {
		return err
	}
	return a.print(report, func(w io.Writer) {
		for _, path := range report.Created {
			fmt.Fprintln(w, "Created", oneLine(path))
		}
		for _, path := range report.Kept {
			fmt.Fprintln(w, "Kept", oneLine(path))
		}
		fmt.Fprintf(w, "Trusted %s\nNext: baton run \"what you want done\"\n", oneLine(dir))
	})
}

// create writes a file unless there is one.
func (r *initReport) create(path, text string) error {
	if _, err := os.Lstat(path); err == nil {
		r.Kept = append(r.Kept, path)
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	r.Created = append(r.Created, path)
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}

// draftLead returns the path and the text of the project's lead. If the user
// has a lead anywhere, it returns that one's path, since a new file would hide it.
func (a *app) draftLead(dir string, library *roles.Library) (path, text string, err error) {
	builtIn, err := builtInLead()
	if err != nil {
		return "", "", err
	}
	lead := builtIn.Roles[0]
	team := lead.Team
	for _, role := range library.List() {
		if strings.EqualFold(role.Name, leadRole) && role.File != lead.File {
			return role.File, "", nil
		}
	}
	for _, role := range library.List() {
		if !strings.HasPrefix(role.File, filepath.Join(dir, ".claude", "agents")) {
			continue
		}
		twin, clash := lo.Find(team, func(name string) bool { return api.Slug(name) == api.Slug(role.Name) })
		switch _, err := library.Snapshot(role.Name, roles.Settings{}); {
		case err != nil:
			a.warn("%s does not load, so it is not added to the team; `baton roles check` says why", role.File)
		case !clash:
			team = append(team, role.Name)
		case !strings.EqualFold(twin, role.Name):
			a.warn("%s is not added to the team, because it would get the same tool as %s; rename one", role.Name, twin)
		}
	}
	members := strings.Join(lo.Map(team, func(name string, _ int) string { return yamlString(name) }), ", ")
	text = fmt.Sprintf(leadTemplate, lead.Name, yamlString(lead.Description), members, lead.AfterFanOut, builtIn.Root().Grant.Budget.USD(), lead.SystemPrompt)
	return filepath.Join(dir, ".baton", "roles", leadRole+".md"), text, nil
}

// builtInLead loads the lead of an empty project, where no file can replace or
// break a member of its team.
func builtInLead() (*roles.Snapshot, error) {
	empty, err := os.MkdirTemp("", "baton-init-")
	if err != nil {
		return nil, fmt.Errorf("load the built-in lead: %w", err)
	}
	defer os.Remove(empty)
	return roles.Load(empty, "").Snapshot(leadRole, roles.Settings{})
}

// yamlString quotes s as JSON, which is YAML too.
func yamlString(s string) string { return string(lo.Must(json.Marshal(s))) }
