package roles

// Settings is the part of the configuration that shapes a tree of tasks.
type Settings struct {
	Orchestration Orchestration `json:"orchestration" mapstructure:"orchestration"`
	// Tiers maps a name that roles may give as their model to a real model.
	Tiers map[string]string `json:"tiers" mapstructure:"tiers"`
	// Instructions lists the files, relative to the project, that every agent
	// is given.
	Instructions []string `json:"instructions" mapstructure:"instructions"`
	// Verify is the argv of the project's check.
	Verify []string `json:"verify,omitempty" mapstructure:"verify"`
	// Notify is the argv of a command that is told when a task needs a person,
	// and when a root ends.
	Notify    []string  `json:"notify,omitempty" mapstructure:"notify"`
	Workspace Workspace `json:"workspace,omitzero" mapstructure:"workspace"`
	// Repo is the project's repository on the forge, as owner/name, if its remote
	// origin does not say.
	Repo string `json:"repo,omitempty" mapstructure:"repo"`
}

// Workspace says what a new worktree needs beside the committed files.
type Workspace struct {
	Setup []string `json:"setup,omitempty" mapstructure:"setup"` // an argv
	Copy  []string `json:"copy,omitempty" mapstructure:"copy"`   // patterns, relative to the project
}

// Orchestration holds the bounds of a task whose role sets none.
type Orchestration struct {
	MaxDepth               int `json:"max_depth" mapstructure:"max_depth"` // the root is 0
	MaxResumes             int `json:"max_resumes" mapstructure:"max_resumes"`
	MaxTasks               int `json:"max_tasks" mapstructure:"max_tasks"`
	MaxConcurrentSubagents int `json:"max_concurrent_subagents" mapstructure:"max_concurrent_subagents"`
	DefaultMaxDurationSecs int `json:"default_max_duration_secs" mapstructure:"default_max_duration_secs"`
	LeakReminderMax        int `json:"leak_reminder_max" mapstructure:"leak_reminder_max"`
	MaxGenerations         int `json:"max_generations" mapstructure:"max_generations"` // of issues that agents make of issues
	MaxHandBacks           int `json:"max_hand_backs" mapstructure:"max_hand_backs"`   // of one issue
}

// DefaultSettings returns the settings of a project that configures nothing.
func DefaultSettings() Settings {
	return Settings{
		Orchestration: Orchestration{
			MaxDepth:               2,
			MaxResumes:             15,
			MaxTasks:               25,
			MaxConcurrentSubagents: 4,
			DefaultMaxDurationSecs: 3600,
			LeakReminderMax:        2,
			MaxGenerations:         5,
			MaxHandBacks:           3,
		},
		Tiers:        map[string]string{"nano": "haiku", "micro": "sonnet", "deci": "opus"},
		Instructions: []string{"AGENTS.md", "CLAUDE.md"},
	}
}
