package starter

import "github.com/baton/baton/starter/internal/preflight"

// Deprecated: these are not part of the API. Baton's own packages use preflight.
var (
	CheckID = preflight.CheckID
	Agents  = preflight.Agents
)
