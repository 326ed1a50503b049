// Package mounter lays writable layers over directories, and then starts the sandbox that
// shows them. It runs in a mount namespace that bubblewrap has made for it, since some systems
// let no other program make one.
//
// Bubblewrap has flags for this only from 0.11 on, and they make each exit wait for the whole
// disk to be written out. The mounter is the worker's own executable, and takes over in this
// package's init. Like the supervisor it imports little, so as to be early.
package mounter

// Flag is the first argument of the executable when it is the mounter.
const Flag = "--mount-layers"

// What becomes of a layer that cannot be mounted.
const (
	OrBare     = "bare"      // The upper directory is used by itself.
	OrReadOnly = "read-only" // The lowest one is shown in its place.
	OrFail     = "fail"
)

// Args returns the arguments for one layer. It is mounted on its own upper directory.
// After the last layer comes the command line to run.
func Args(otherwise, upper, work string, lower []string) []string {
	return append(append([]string{otherwise, upper, work}, lower...), end)
}

const end = ";"
