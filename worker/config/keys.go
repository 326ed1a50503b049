package config

import "slices"

// KeyVariables lists the variables that the settings pass to agents. A name may end in "*".
func (s Settings) KeyVariables() []string {
	names := slices.Clone(s.PassEnv)
	for _, backend := range s.Backends {
		names = append(names, backend.Variables...)
	}
	return names
}
