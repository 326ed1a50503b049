package sandbox

import "context"

// Paths are what one program gets beside a read-only view of the machine, in which the
// homes are hidden. Of two paths that hold a file, the longer decides.
type Paths struct {
	// Workspace is writable. With ReadOnly, what is written there is dropped or, on a
	// machine without overlays, refused.
	Workspace string
	ReadOnly  bool
	// Checkout is the directory of which Workspace is a copy, if any. Its path shows the
	// Workspace, and of its own files only those that another field names.
	Checkout string
	// Homes is a directory for what a task's programs write in their home, and Tenant
	// says which of them this is. The caller removes it when the task has ended.
	Homes  string
	Tenant Tenant
	// Writable paths are made, as directories, if they are missing.
	Writable []string
	// Readable paths can be read and not changed, wherever they are.
	Readable []string
	// Reserved directories are Readable, and cannot be created if they are missing.
	Reserved []string
	// Private directories start empty, and what is written there is dropped.
	Private []string
	// Hidden paths are empty, unless another field names them.
	Hidden []string
	// GitConfigs are shown without the credentials in them.
	GitConfigs []string
	// Commands is shell text that the program is set up to run. The programs that it
	// names are shown, also in a home.
	Commands []string
	Binds    []Bind
	// Serve, unless nil, opens on an isolated program's loopback what it is to find there
	// when it starts. The context ends when the program has.
	Serve func(context.Context, Loopback) error
}

// A Bind shows a file or a directory at another path. Nothing that is hidden at From
// is hidden at At. If From is missing, nothing is shown.
type Bind struct {
	// At exists already, or lies in a directory that starts empty, such as [Own].
	From, At string
	Writable bool
}

// Own is a directory that exists only inside a sandbox, for what has no other place there.
const Own = "/run/baton"

// A Tenant says how long a program's home lasts. Every home starts with what the task's
// setup left in its own.
type Tenant string

// The tenants. Only one program at a time has a home that lasts; a second is a Visitor.
const (
	// Visitor has a home that is dropped when it ends. A check is one, so that nothing
	// which an agent has put in its home can make it pass.
	Visitor Tenant = ""
	Setup   Tenant = "setup"
	Agent   Tenant = "agent"
)
