// Package policy makes every decision about a task: what it may create, what
// starts next, what it may spend and when it is over.
//
// Its functions read and change an [api.State] and nothing else. They do no
// I/O and know no clock, so a workflow can call them and a property test can
// drive them without an engine.
package policy
