package api

import "time"

// Control is the state, and so the input, of the Control workflow.
type Control struct {
	Holds
	Waiters []Waiter `json:"waiters,omitempty"`
}

// Holds is what keeps turns from starting.
type Holds struct {
	Paused bool   `json:"paused"`
	Parked []Park `json:"parked,omitempty"`
}

// Park holds one backend's turns until its usage limit resets.
type Park struct {
	Backend string    `json:"backend"`
	Until   time.Time `json:"until"`
}

// Waiter is a task whose turn was held.
type Waiter struct {
	Task     string `json:"task"`
	Backend  string `json:"backend"`
	Priority int    `json:"priority"`
}
