package policy

import (
	"slices"
	"time"

	"github.com/baton/baton/api"
)

// Held returns why a turn on the backend may not start at the given time, or nil.
func Held(h api.Holds, backend string, now time.Time) *api.Error {
	if h.Paused {
		return api.Errorf(api.CodePaused, "`baton unpause`")
	}
	for _, p := range h.Parked {
		if p.Backend == backend && now.Before(p.Until) {
			return api.Errorf(api.CodeUsageLimit, "the usage limit of %s, until %s", backend, p.Until.UTC().Format(time.RFC3339))
		}
	}
	return nil
}

// Park returns the holds with one more usage limit. Of two for one backend the
// later reset counts, since both must have passed.
func Park(h api.Holds, p api.Park) api.Holds {
	h.Parked = slices.Clone(h.Parked)
	i := slices.IndexFunc(h.Parked, func(q api.Park) bool { return q.Backend == p.Backend })
	if i < 0 {
		h.Parked = append(h.Parked, p)
	} else if p.Until.After(h.Parked[i].Until) {
		h.Parked[i] = p
	}
	return h
}
