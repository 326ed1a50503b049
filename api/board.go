package api

import "time"

// BoardStoring begins the refusal of a board that is between two runs. A query that
// comes with a workflow task gets only the words of its error, and no code.
const BoardStoring = "the board is storing its index; try again"

// The Board workflow, one for each project. It owns the issues and dispatches work.
const (
	BoardWorkflow = "Board" // takes a Board

	ConfigureUpdate = "configure" // BoardConfig
	ChangeUpdate    = "change"    // Change -> the []int of the issues added or changed
	ProposeUpdate   = "propose"   // Proposal -> Candidate
	ReserveUpdate   = "reserve"   // AutoTask -> AutoTask
	HeldSignal      = "held"      // Holding
	EndedSignal     = "ended"     // TaskEnd
	OverviewQuery   = "overview"  // -> Overview
	CardsQuery      = "cards"     // CardFilter -> CardPage
	BoardQuery      = "board"     // -> Board, without its cards

	LaunchActivity    = "Launch"    // Launch -> whether the task exists
	SurveyActivity    = "Survey"    // Survey -> Surveyed
	ArchiveActivity   = "Archive"   // Archive
	RelockActivity    = "Relock"    // Relock
	SaveCardsActivity = "SaveCards" // []Card -> a reference
	LoadCardsActivity = "LoadCards" // a reference -> []Card
)

// The Revival workflow brings back a board that was stopped. Only one runs at a time for a project.
const (
	RevivalWorkflow = "Revival" // takes a project, and returns whether its board was stopped
	ReviveActivity  = "Revive"  // the same
)

// RevivalID returns the workflow ID of a project's Revival.
func RevivalID(project string) string { return "baton:revival:" + SafeName(project) }

// BoardID returns the workflow ID of a project's board.
func BoardID(project string) string { return "baton:board:" + SafeName(project) }

// Board is the state, and so the input, of the Board workflow.
type Board struct {
	Project string `json:"project"`
	// Key names this board's locks, tasks and files. It is never used again.
	Key    string      `json:"key,omitempty"`
	Config BoardConfig `json:"config"`

	Last  int    `json:"last,omitempty"`  // the highest issue number
	Cards []Card `json:"cards,omitempty"` // by ID; a closed one stays until it is archived
	// Pages holds the cards, in the store, when there are too many for an input.
	Pages     []string `json:"pages,omitempty"`
	Abandoned []int    `json:"abandoned,omitempty"` // any other issue that is not a card was completed

	Reserved  []Reservation `json:"reserved,omitempty"`
	AutoTasks []AutoTask    `json:"jobs,omitempty"`
	Launches  int           `json:"launches,omitempty"`
	Armed     []Armed       `json:"armed,omitempty"`
	Day       string        `json:"day,omitempty"` // in UTC
	Spent     Money         `json:"spent_micro_usd,omitempty"`
	Estimated bool          `json:"estimated,omitempty"` // some of Spent is
	Answered  []Answered    `json:"answered,omitempty"`
	Told      string        `json:"told,omitempty"` // the spent budget that the notify command last heard of

	// Signals that came while the cards were being stored.
	Holdings []Holding  `json:"holdings,omitempty"`
	Ends     []TaskEnd  `json:"ends,omitempty"`
	Seats    []SeatNews `json:"seats,omitempty"`
}

// BoardConfig is what `baton apply` read from a project's files.
type BoardConfig struct {
	Digest         string       `json:"digest"` // of all that was applied, listeners included
	Members        []Member     `json:"members,omitempty"`
	Dispatchers    []Dispatcher `json:"dispatchers,omitempty"`
	Watched        []string     `json:"watched,omitempty"` // the labels of its forge listeners
	DailyBudget    Money        `json:"daily_budget_micro_usd"`
	MaxGenerations int          `json:"max_generations"`
	MaxHandBacks   int          `json:"max_hand_backs"`
	Land           Land         `json:"land,omitzero"`
	Notifies       bool         `json:"notifies,omitempty"` // the project has a notify command
}

// Member is a named seat of a role.
type Member struct {
	Name     string `json:"name"`
	Role     string `json:"role"`
	External bool   `json:"external,omitempty"`         // it is never woken
	Reviews  bool   `json:"reviews,omitempty"`          // its role has review_issues
	Budget   Money  `json:"budget_micro_usd,omitempty"` // its role's
}

// Dispatcher is a role's dispatch key.
type Dispatcher struct {
	Role     string  `json:"role"`
	Trigger  Trigger `json:"trigger"`
	Max      int     `json:"max"`
	PreClaim bool    `json:"pre_claim,omitempty"`
	Label    string  `json:"label,omitempty"`
	Budget   Money   `json:"budget_micro_usd"`
}

// Trigger is what starts a dispatcher's tasks.
type Trigger string

// The triggers.
const (
	TriggerOpen   Trigger = "has_open_issues"
	TriggerReview Trigger = "has_in_review_issues"
	TriggerIdle   Trigger = "idle"
	TriggerAlways Trigger = "always"
)

// Armed is an idle or always dispatcher that has a change to react to.
type Armed struct {
	Role       string `json:"role"`
	Generation int    `json:"generation,omitempty"`
}

// AutoTask is a task that no person started. The board reserves its budget out of
// the day's until it ends.
type AutoTask struct {
	Task   string    `json:"task"`
	Budget Money     `json:"budget_micro_usd"`
	Since  time.Time `json:"since,omitzero"`

	Listener string `json:"listener,omitempty"` // that started it

	// HandBack is set for an author that is started again, and is that request's name. One
	// that a person started has no Budget here.
	HandBack string `json:"hand_back,omitempty"`
	// After is the Life in which that author did the work. News of its end is old.
	After int `json:"after,omitempty"`

	// The rest is set when the board itself starts the task.
	Role       string      `json:"role,omitempty"`
	Member     string      `json:"member,omitempty"`  // that it wakes
	Issue      int         `json:"issue,omitempty"`   // that it is offered
	Token      int         `json:"token,omitempty"`   // of that issue, at the time
	Offered    IssueStatus `json:"offered,omitempty"` // its status, at the time
	PreClaim   bool        `json:"pre_claim,omitempty"`
	Generation int         `json:"generation,omitempty"`
	Unlaunched bool        `json:"unlaunched,omitempty"`
	Claimed    bool        `json:"claimed,omitempty"` // it has claimed an issue
	Seat       Seat        `json:"seat,omitzero"`
}

// Launch asks for an automatic task to be started.
type Launch struct {
	Project string   `json:"project"`
	Auto    AutoTask `json:"job"`
	// Card, if set, is as much of the issue as a new task is told, from when it was asked for.
	Card *Card `json:"card,omitempty"`
	// Candidate, if set in its place, is also how the board would then have answered the task's pre-claim.
	Candidate *Candidate `json:"candidate,omitempty"`
}

// TaskEnd tells a board or a lock how a task ended.
type TaskEnd struct {
	Task      string `json:"task"`
	Status    Status `json:"status"` // empty for a task that never started
	Code      Code   `json:"code,omitempty"`
	Text      Text   `json:"text,omitzero"`
	Work      Source `json:"work,omitzero"`
	Cost      Money  `json:"micro_usd,omitempty"`
	Estimated bool   `json:"estimated,omitempty"` // some of Cost is
	Issue     int    `json:"issue,omitempty"`     // that it knew that it held
	// Life counts the task's starts, from 1. It is zero if that is not known.
	Life int `json:"life,omitempty"`
	// Author is set with Work.
	Author Author `json:"author,omitzero"`
	// Blocker is set if only a person can help the work on, and says why.
	Blocker string `json:"blocker,omitempty"`
	// Unfinished is set if it ran and is not done. A board that replays must not read that from Status.
	Unfinished bool `json:"unfinished,omitempty"`
}

// Survey asks which of some tasks have ended without saying so, as a terminated
// one does. With a Project it also asks whether any task of it is under way.
type Survey struct {
	Tasks   []string `json:"tasks,omitempty"`
	Project string   `json:"project,omitempty"`
}

// Surveyed answers a [Survey].
type Surveyed struct {
	Ends []TaskEnd `json:"ends,omitempty"`
	Idle bool      `json:"idle,omitempty"`
}

// Archive asks for closed issues to be put in the store.
type Archive struct {
	Board string `json:"board"` // its Key
	Cards []Card `json:"cards"`
}

// Relock asks for the locks of held issues to be started again, if somebody has stopped them.
type Relock struct {
	Project string `json:"project"`
	Board   string `json:"board"` // its Key
	Cards   []Card `json:"cards"`
}

// Answered remembers the answer to a [Change].
type Answered struct {
	Request string `json:"request"`
	Issues  []int  `json:"issues"`
}

// Proposal asks a board for an issue to try the lock of.
type Proposal struct {
	Request string `json:"request"`
	By      Actor  `json:"by"`
	Issue   int    `json:"issue,omitempty"` // zero for the next in the queue
	Skip    []int  `json:"skip,omitempty"`  // candidates that the claimant has lost
	// Bound is set for a task that was started for the issue, whatever its role.
	Bound bool `json:"bound,omitempty"`
	// Reviews is set for a task with review_issues.
	Reviews bool `json:"reviews,omitempty"`
}

// Candidate answers a [Proposal]: a card, or the reason that there is none.
type Candidate struct {
	Board    string      `json:"board"` // its Key
	Card     *Card       `json:"card,omitempty"`
	Holder   Holder      `json:"holder,omitzero"` // the claimant, as the board spells it
	Deadline time.Time   `json:"deadline,omitzero"`
	Reason   ClaimReason `json:"reason,omitempty"`
	Message  string      `json:"message,omitempty"`
}

// Reservation keeps a seat for a claim that is under way.
type Reservation struct {
	Request string    `json:"request"`
	Seat    string    `json:"seat"`
	Issue   int       `json:"issue"`
	Token   int       `json:"token,omitempty"` // of that issue, at the time
	Until   time.Time `json:"until"`
}

// CardFilter selects the cards with IDs above After, or those that IDs lists.
type CardFilter struct {
	IDs   []int `json:"ids,omitempty"`
	After int   `json:"after,omitempty"`
}

// CardPage answers a [CardFilter].
type CardPage struct {
	Board  string `json:"board"`            // its Key
	Digest string `json:"digest,omitempty"` // of its Config
	Last   int    `json:"last"`
	Cards  []Card `json:"cards"`
	More   bool   `json:"more,omitempty"`
}

// Overview is a board at a glance.
type Overview struct {
	Config    BoardConfig           `json:"config"`
	Queues    []Queue               `json:"queues"`
	Reviews   []Queue               `json:"reviews,omitempty"` // what waits for each role's review
	AutoTasks []AutoTask            `json:"jobs"`
	Spent     Money                 `json:"spent_micro_usd"`     // today
	Estimated bool                  `json:"estimated,omitempty"` // some of Spent is
	Doing     map[string]Occupation `json:"doing,omitempty"`     // by member
	// Waiting says what waits for a person, other than blocked issues.
	Waiting []string `json:"waiting,omitempty"`
	// Stalls are those of Waiting that say why no task is started for work that is ready.
	Stalls []string `json:"stalls,omitempty"`
	Open   int      `json:"open"`
	Top    []Card   `json:"top"` // the cards that matter most
	// Unrouted are those of Top that no member or dispatcher takes, because they have no role.
	Unrouted []int `json:"unrouted,omitempty"`
}

// Queue is the issues that wait for one role.
type Queue struct {
	Role   string    `json:"role"`
	Depth  int       `json:"depth"`
	Oldest time.Time `json:"oldest"` // when the longest wait began
}
