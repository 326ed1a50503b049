package api

import (
	"encoding/json"
	"time"
)

// TaskInput is the input of the Task workflow. A person fills in the request:
// at least Project and Prompt. Baton fills in State, for a child and for each
// run after a continue-as-new.
type TaskInput struct {
	Request
	State *State `json:"state,omitempty"`
	// Retry goes on with a task that has ended, in place of both.
	Retry *Retry `json:"retry,omitempty"`
}

// Retry says where an ended task left off, and what money it now has.
type Retry struct {
	// Record is the task's last state. A terminated task left none, so
	// Terminated names the run to salvage one from.
	Record     string `json:"record,omitempty"`
	Terminated Run    `json:"terminated,omitzero"`
	Budget     Money  `json:"budget_micro_usd"`
	Share      Money  `json:"share_micro_usd"`
	// Automatic is set for another attempt at a step in a tree that no person started.
	Automatic bool `json:"automatic,omitempty"`
	// FollowUp is a new request in the task's conversation. With one, nothing that
	// has ended is run again.
	FollowUp Text `json:"follow_up,omitzero"`
	// Mended is the tip of the task's branch in the client's repository, if the work
	// travels and a person has added to it there.
	Mended string `json:"mended,omitempty"`
}

// Run names one run of a task's workflow. Without a RunID it is the latest.
type Run struct {
	ID    string `json:"id"`
	RunID string `json:"run_id,omitempty"`
}

// Request asks for a root task.
type Request struct {
	Project string   `json:"project,omitempty"` // an absolute directory, or a name in the workers' `projects`
	Role    string   `json:"role,omitempty"`    // default: DefaultRole
	Prompt  Text     `json:"prompt,omitzero"`
	Title   string   `json:"title,omitempty"`  // default: the prompt's first line
	Budget  *float64 `json:"budget,omitempty"` // USD; default: the role's
	Backend string   `json:"backend,omitempty"`
	Model   string   `json:"model,omitempty"`
	Base    string   `json:"base,omitempty"` // a git revision; default: HEAD
	Repo    string   `json:"repo,omitempty"` // on the forge, as owner/name; default: the project's
	// PR makes a pull request of the task's branch when it ends done.
	PR bool `json:"pr,omitempty"`
	// SpawnPolicy replaces the role's. It has the shape of a role file's
	// spawn_policy, and is checked like one.
	SpawnPolicy json.RawMessage `json:"spawn_policy,omitempty"`
	// Snapshot is set by a client that has already read the roles, because a
	// task file changes one of them. It is a reference to the store.
	Snapshot string `json:"snapshot,omitempty"`
	// Checkout is set by a client that shares no disk with the workers. It says where
	// in the client's repository the task starts.
	Checkout *Placement `json:"checkout,omitempty"`
	// Verify is a line for the shell that replaces the role's verify.
	Verify string `json:"verify,omitempty"`
	// Fork names a task whose role, conversation and files this one starts with.
	Fork string `json:"fork,omitempty"`
	// Origin is set by whatever starts a task that no person asked for.
	Origin Origin `json:"origin,omitzero"`
	// Settings carries the caller's BATON_* variables, as NAME=VALUE, to the
	// worker, which has an environment of its own.
	Settings []string `json:"settings,omitempty"`
}

// Status is where a task is in its life.
type Status string

// A task moves between the first three, and ends as one of the others.
const (
	StatusPending    Status = "pending" // for a dependency or a slot
	StatusRunning    Status = "running"
	StatusWaiting    Status = "waiting" // for its children
	StatusDone       Status = "done"
	StatusFailed     Status = "failed"
	StatusUnfinished Status = "unfinished" // out of money, tokens, model calls or time
	StatusBlocked    Status = "blocked"
	StatusCancelled  Status = "cancelled"
)

// Ended reports whether s is final.
func (s Status) Ended() bool {
	return s != "" && s != StatusPending && s != StatusRunning && s != StatusWaiting
}

// Spec is what is settled about a task when it starts.
type Spec struct {
	ID string `json:"id"`
	// Key names the task's files: its worktree, and its transcript in the store.
	// Unlike the ID it is safe in a path, and never used again.
	Key       string    `json:"key"`
	Root      string    `json:"root"`
	Parent    string    `json:"parent,omitempty"`
	SpawnedBy string    `json:"spawned_by,omitempty"` // the task that called queue_task
	Depth     int       `json:"depth"`
	Project   string    `json:"project"`
	Snapshot  string    `json:"snapshot"` // the tree's roles and settings, in the store
	Role      Role      `json:"role"`     // with the backend and the model resolved
	Title     string    `json:"title"`
	Prompt    Text      `json:"prompt"`
	Created   time.Time `json:"created"`
	Origin    Origin    `json:"origin,omitzero"`
	Checks    Text      `json:"checks,omitzero"` // see Terms
	Fork      *Fork     `json:"fork,omitempty"`
	Remark    Text      `json:"remark,omitzero"`    // of the person who approved it
	Notifies  bool      `json:"notifies,omitempty"` // its tree has a notify command
	Remote    Remote    `json:"remote,omitzero"`
	PR        bool      `json:"pr,omitempty"` // see Request
}

// Origin is a task's place on its project's board.
type Origin struct {
	// Automatic is set for work that no person started, which daily_budget bounds.
	Automatic  bool   `json:"automatic,omitempty"`
	Generation int    `json:"generation,omitempty"`
	Trigger    string `json:"trigger,omitempty"` // the dispatched role at the top of its tree
	Member     string `json:"member,omitempty"`  // whose seat it runs in
	Event      Text   `json:"event,omitzero"`    // that a listener started it for

	// Issue is what it was started for. A member is only told of it, and any
	// other task is bound to it: it claims it before its agent runs.
	Issue int `json:"issue,omitempty"`
	// Scope confines its writes to one issue and those below it. Zero is the project.
	Scope int `json:"scope,omitempty"`
}

// Taken is an issue that a task has claimed.
type Taken struct {
	Attempt int `json:"attempt,omitempty"`
	Claim
	Generation int  `json:"generation,omitempty"`
	Released   bool `json:"released,omitempty"`
	// Base is the task's commit before the claim. It is empty once the task has let
	// go of an issue whose work is in its files.
	Base string `json:"base,omitempty"`
	// Branch is where earlier work on the issue is, which the task carries on.
	Branch  string   `json:"branch,omitempty"`
	Sources []Source `json:"sources,omitempty"` // to be merged into the task's work
}

// State is everything that a task knows. It is the input of each run, the
// answer to [StateQuery], and the record that an ended task leaves in the store.
type State struct {
	Spec
	Status    Status   `json:"status"`
	WaitingOn string   `json:"waiting_on,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`

	Inputs  []Result `json:"inputs,omitempty"` // of its dependencies
	Resumes int      `json:"resumes"`
	Turn    Turn     `json:"turn"`
	Text    Text     `json:"text,omitzero"`   // what the agent last said
	Output  Text     `json:"output,omitzero"` // the JSON that it returned

	Taken        Taken        `json:"taken,omitzero"` // its latest claim
	Conversation Conversation `json:"conversation,omitzero"`
	Work         Work         `json:"work,omitzero"`
	Pull         Pull         `json:"pull,omitzero"`
	// Starts are the commits that its work began from: its base, then its dependencies'.
	Starts []string `json:"starts,omitempty"`

	Used     Usage `json:"used,omitzero"`     // by its own agent
	Forgiven Usage `json:"forgiven,omitzero"` // the part of Used that came before a retry
	Share    Money `json:"share_micro_usd"`   // what it and its descendants may spend so far

	Style    Style  `json:"style,omitempty"`
	Members  []Role `json:"members,omitempty"` // the roles of its children
	Children []Node `json:"children,omitempty"`

	// Past is how many of the children belong to the requests before a follow-up.
	Past int `json:"past,omitempty"`
	// FirstBudget is the budget that it had until a person first went on with it.
	FirstBudget Money `json:"first_budget_micro_usd,omitempty"`

	Todos        []Todo   `json:"todos,omitempty"`
	LastTodo     int      `json:"last_todo,omitempty"`
	TodoRequests []string `json:"todo_requests,omitempty"`
	Nudges       []Nudge  `json:"nudges,omitempty"`
	Counts       Counts   `json:"counts,omitzero"`

	Closing bool      `json:"closing,omitempty"` // it is about to end
	Outcome *Outcome  `json:"outcome,omitempty"` // set when it has ended
	Ended   time.Time `json:"ended,omitzero"`
}

// Counts are a task's turns that are not resumes, each kind with its own bound.
type Counts struct {
	Questions     int `json:"questions,omitempty"`
	Reminders     int `json:"reminders,omitempty"`
	SchemaRepairs int `json:"schema_repairs,omitempty"`
	VerifyRepairs int `json:"verify_repairs,omitempty"`
}

// Style is how a task delegates. The first one that it uses is its only one.
type Style string

// The delegation styles.
const (
	StyleAssign Style = "assign"      // one child a turn
	StyleCreate Style = "create_task" // many, with dependencies
)

// Node is a row in a task's table of children. It is pending until Started,
// and has ended when it has an Outcome; one that is blocked or cancelled first
// ends without ever being a workflow.
type Node struct {
	Role      string `json:"role"`
	Title     string `json:"title"`
	Prompt    Text   `json:"prompt"`
	Grant     Grant  `json:"grant"`
	DependsOn []int  `json:"depends_on,omitempty"` // indexes of other nodes
	Terms
	Remark Text `json:"remark,omitzero"` // of the person who approved it
	Asked  bool `json:"asked,omitempty"` // a person has been told that it waits

	// Helper marks a child that starts while its parent's turn goes on, from Base.
	Helper    bool   `json:"helper,omitempty"`
	Base      string `json:"base,omitempty"`
	Todo      int    `json:"todo,omitempty"`
	Leaked    bool   `json:"leaked,omitempty"`    // its parent finished without collecting it
	Dismissed bool   `json:"dismissed,omitempty"` // it is to be cancelled

	// Queued marks work that was handed off with queue_task. Its parent neither
	// pays nor waits for it, and never learns its Outcome.
	Queued    bool       `json:"queued,omitempty"`
	Issue     int        `json:"issue,omitempty"` // that it is bound to
	Placement *Placement `json:"placement,omitempty"`
	// Earlier is how the child ended before its parent was retried.
	Earlier *Outcome `json:"earlier,omitempty"`

	Started bool     `json:"started,omitempty"`
	Share   Money    `json:"share_micro_usd,omitempty"` // reserved while it runs
	Outcome *Outcome `json:"outcome,omitempty"`
	Told    bool     `json:"told,omitempty"` // the parent's agent has had the result
}

// ChildID returns the ID of the child at index i.
func (s *State) ChildID(i int) string { return s.ID + ChildSuffix(i, s.Children[i].Role) }

// Total returns the usage of the task and of its children that have ended.
func (s *State) Total() Usage {
	total := s.Used
	for _, n := range s.Children {
		if n.Outcome != nil {
			total = total.Add(n.Outcome.Usage)
		} else if n.Earlier != nil && !n.Started {
			total = total.Add(n.Earlier.Usage)
		}
	}
	return total
}

// Outcome is how a task ended. It is the workflow's result when the task is
// done, and otherwise the details of the workflow's failure or cancellation.
type Outcome struct {
	Status Status `json:"status"`
	Code   Code   `json:"code,omitempty"`
	// Text is the result. For a task that is not done it is what the task had
	// made, followed by the reason unless it was simply cancelled.
	Text Text `json:"text,omitzero"`
	// Report is what other agents are told in place of Text, for a task that
	// returned an output: the text, then that JSON.
	Report Text   `json:"report,omitzero"`
	Branch string `json:"branch,omitempty"`
	Commit string `json:"commit,omitempty"`
	PR     string `json:"pr,omitempty"`     // the address of its pull request
	Usage  Usage  `json:"usage,omitzero"`   // with its descendants
	Record string `json:"record,omitempty"` // its last State, in the store
	// Warning is what went wrong after the record was stored.
	Warning string `json:"warning,omitempty"`
}

// Result is a task's ending as another agent is told of it.
type Result struct {
	ID     string `json:"id"`
	Role   string `json:"role"`
	Title  string `json:"title"`
	Queued bool   `json:"queued,omitempty"` // handed off, so its status is not known
	Status Status `json:"status"`
	Code   Code   `json:"code,omitempty"`
	Text   Text   `json:"text,omitzero"`
	// Todo is the one that it was started for, if that should now be Suggested.
	Todo      int        `json:"todo,omitempty"`
	Suggested TodoStatus `json:"suggested,omitempty"`
}

// Ending returns the status, with the code if there is one: "failed (agent-failed)".
func (r Result) Ending() string {
	if r.Code == "" {
		return string(r.Status)
	}
	return string(r.Status) + " (" + string(r.Code) + ")"
}
