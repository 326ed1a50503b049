package supervisor

import "strconv"

// Name is the supervisor's whole command line. It shares no word with the
// worker's or the agent's, so that killing either by name leaves it to clean up.
const Name = "process-supervisor"

// The supervisor's pipes, after the three that it passes on to the program.
const (
	// programFD carries one encoded [Program].
	programFD = 3 + iota
	// ordersFD carries a byte to ask for SIGTERM, and is closed for SIGKILL.
	ordersFD
	// reportsFD answers with two lines: the program's process ID, or the negated
	// errno of a failed start; and its wait status, once nothing of it is left.
	reportsFD
)

// Program is what a supervisor runs. None of its strings may hold a NUL.
type Program struct {
	Path, Dir string
	Argv, Env []string
}

const headerFields = 4

// Encode returns the program as the supervisor reads it.
func (p Program) Encode() []byte {
	header := []string{p.Path, p.Dir, strconv.Itoa(len(p.Argv)), strconv.Itoa(len(p.Env))}
	var data []byte
	for _, fields := range [][]string{header, p.Argv, p.Env} {
		for _, field := range fields {
			data = append(append(data, field...), 0)
		}
	}
	return data
}

// decode reports false for data that was cut short.
func decode(data []byte) (Program, bool) {
	var fields []string
	start := 0
	for i, b := range data {
		if b == 0 {
			fields, start = append(fields, string(data[start:i])), i+1
		}
	}
	if len(fields) < headerFields {
		return Program{}, false
	}
	args, _ := strconv.Atoi(fields[2])
	vars, _ := strconv.Atoi(fields[3])
	rest := fields[headerFields:]
	if len(rest) != args+vars {
		return Program{}, false
	}
	return Program{Path: fields[0], Dir: fields[1], Argv: rest[:args], Env: rest[args:]}, true
}
