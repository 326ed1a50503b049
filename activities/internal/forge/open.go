package forge

import "github.com/baton/baton/api"

// Open returns the forge that c describes, and reads its token from environ. It
// calls nothing.
func Open(_ Config, _ []string) (Forge, error) {
	return nil, api.Errorf(api.CodeNoForge, "no forge is set up; add `forge` to the home's config.yaml")
}
