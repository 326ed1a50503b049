package api

import (
	"strings"
	"time"
)

// The Listener workflow: one firing of a listener, which its Schedule starts.
const (
	ListenerWorkflow = "Listener" // takes a Listener
	FireActivity     = "Fire"     // Firing -> Fired
)

// CodeUnknownListener refuses a name that no applied listener has.
const CodeUnknownListener Code = "unknown-listener"

// The sources of a listener's events.
const (
	SourceCron  = "cron"  // each firing is one
	SourceShell = "shell" // each new line of a command's output is one
	SourceForge = "forge" // labelled issues and pull requests change the board
)

// Listener is a listener as its Schedule holds it. What it runs may hold secrets,
// so that is in the store.
type Listener struct {
	Project string `json:"project"`
	Name    string `json:"name"`
	Source  string `json:"source"`
	When    string `json:"when"` // in words
	// Enabled is what its file said. A person's choice is the Schedule's state.
	Enabled    bool   `json:"enabled"`
	Definition string `json:"definition"` // a reference to its source and action
	Snapshot   string `json:"snapshot"`   // a reference to its task's roles
}

// Key names the listener among its project's, whatever the case of its name.
func (l Listener) Key() string { return SafeName(strings.ToLower(l.Name)) }

// ScheduleID returns the ID of the listener's Schedule.
func (l Listener) ScheduleID() string { return "baton:listener:" + SafeName(l.Project) + ":" + l.Key() }

// Firing asks for a listener's events to be collected and their tasks started.
type Firing struct {
	Listener Listener  `json:"listener"`
	At       time.Time `json:"at"`
}

// Fired is what came of a [Firing]. Why one failed is in the store alone, because
// a command's complaint may quote a secret.
type Fired struct {
	Started []string `json:"started,omitempty"`
	Waiting string   `json:"waiting,omitempty"` // why nothing more was started
	Failed  bool     `json:"failed,omitempty"`
}
