// The tools are a module of their own, so that their requirements do not move
// Baton's, and so that `./...` at the root never enters agents/node_modules.
module github.com/baton/baton/tools

go 1.26.8

ignore node_modules

tool go.temporal.io/sdk/contrib/tools/workflowcheck

require golang.org/x/tools v0.39.0

require (
	go.temporal.io/sdk/contrib/tools/workflowcheck v0.6.0 // indirect
	golang.org/x/mod v0.30.0 // indirect
	golang.org/x/sync v0.19.0 // indirect
	gopkg.in/yaml.v2 v2.4.0 // indirect
)
