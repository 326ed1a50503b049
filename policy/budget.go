package policy

import "github.com/baton/baton/api"

// Ledger divides a task's share of money. Its parts always add up to the share;
// Left is negative once a last model call has overshot it.
type Ledger struct {
	Spent    api.Money // by the task's agent, and by children that have ended
	Reserved api.Money // by children that are running
	Left     api.Money
}

// Account returns a task's ledger.
func Account(s *api.State) Ledger {
	l := Ledger{Spent: s.Total().Cost}
	for _, n := range s.Children {
		if inFlight(n) {
			l.Reserved += n.Share
		}
	}
	l.Left = s.Share - l.Spent - l.Reserved
	return l
}

// Spend books a reading of the task's meter, and nothing else changes what its agent
// has used. A reading counts from the start of the task, so one that comes twice, or
// late, changes nothing.
func Spend(s *api.State, reading api.Usage) { s.Used = s.Used.Max(reading) }

// AwaitTopUp decides whether an attempt may wait for a larger share.
func AwaitTopUp(s *api.State, u api.TopUp) Decision {
	if err := stale(s, u.Attempt); err != nil {
		return refuse(err)
	}
	return Decision{vital: true, free: true, apply: func() api.Reply { return api.Reply{} }}
}

// spare is what a task can give to children. It keeps a tenth of its share for
// its own last turn.
func spare(s *api.State) api.Money { return Account(s).Left - s.Share/10 }

// holding is what the child at i has had so far: its share while it runs, and
// before that what it spent in an earlier life.
func holding(n api.Node) api.Money {
	if !n.Started && n.Earlier != nil {
		return n.Earlier.Usage.Cost
	}
	return n.Share
}

// Offer returns the share that the child at i can have now, when it wants at
// least want in all. It is no more than the child holds if there is nothing to give.
func Offer(s *api.State, i int, want api.Money) api.Money {
	n := s.Children[i]
	has := holding(n)
	free := api.Money(max(freeSlots(s), 0))
	slice := Account(s).Left / (free + 1)
	if !n.Started {
		// With many slots the tenth that is kept is more than one slice, and the last
		// children would find nothing to start with.
		slice = min(slice, spare(s)/max(free, 1))
	}
	return has + max(0, min(max(slice, want-has), n.Grant.Budget-has, spare(s)))
}

// Opening returns the least share that the pending child at i can start with.
func Opening(s *api.State, i int) api.Money { return holding(s.Children[i]) + 1 }

// NeedFor returns the share that a task needs in order to give its child at i a
// share of want.
func NeedFor(s *api.State, i int, want api.Money) api.Money {
	n := s.Children[i]
	short := min(want, n.Grant.Budget) - holding(n) - spare(s)
	if short <= 0 {
		return s.Share
	}
	return s.Share + short + short/9 + 1 // A tenth of what is added is kept too.
}

// NeedForTurn returns the share that a task needs for its agent to make another
// model call.
func NeedForTurn(s *api.State) api.Money { return s.Share + max(0, 1-Account(s).Left) }

// MayAsk reports whether a task's share comes from a parent and could be larger.
func MayAsk(s *api.State) bool {
	return s.Parent != "" && s.SpawnedBy == "" && s.Share < s.Role.Grant.Budget
}

// Allowance returns the readings of a task's own meter at which its agent must stop.
func Allowance(s *api.State) api.Usage {
	limits := s.Role.Limits
	return api.Usage{
		Cost:   s.Used.Cost + Account(s).Left,
		Tokens: limits.Tokens,
		Calls:  limits.Calls,
		Millis: limits.Seconds * 1000,
	}.Add(s.Forgiven)
}

// Exceeded returns the limit that a meter has reached, or nil.
func Exceeded(used, allowance api.Usage, limits api.Limits) *api.Error {
	switch {
	case used.Millis >= allowance.Millis:
		return api.Errorf(api.CodeTimeLimit, "the agent has run for its %d seconds; raise max_duration_secs to allow more", limits.Seconds)
	case used.Tokens >= allowance.Tokens:
		return api.Errorf(api.CodeTokenLimit, "the agent has used its %d tokens; raise max_tokens to allow more", limits.Tokens)
	case used.Calls >= allowance.Calls:
		return api.Errorf(api.CodeTurnLimit, "the agent has made its %d model calls; raise max_turns to allow more", limits.Calls)
	case used.Cost >= allowance.Cost:
		return OutOfMoney()
	}
	return nil
}

// OutOfMoney is the error of a task that no more money can be found for.
func OutOfMoney() *api.Error {
	return api.Errorf(api.CodeBudgetExhausted, "the budget is used up; `baton retry ROOT --budget USD` raises the root's, and a role's own `budget` caps each of its tasks")
}
