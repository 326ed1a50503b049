// Package roles reads what operators write about their agents, and builds the
// prompts that agents are given.
//
// [Load] finds a project's role files. [Library.Snapshot] freezes one role,
// the roles that it can reach and the files that they quote, so that a running
// tree never reads the project again and no agent can edit its way to a wider
// grant. [Library.Tasks] does the same for each entry of a task file. The package
// reads files; it starts no program and uses no network.
package roles
