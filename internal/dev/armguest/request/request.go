// Package request is how the guest asks this machine to run a tool. Each request is a folder below [Folder].
package request

// Folder lies in the one that both machines see.
const Folder = "requests"

// Scratch is the guest's folder for temporary files. A request has a copy of those that it names, at the same path
// below its own folder.
const Scratch = "/scratch"

// The files of a request. Each appears whole.
const (
	CallFile   = "call"
	ResultFile = "result"
)

// Call is a command line.
type Call struct {
	Args  []string
	Dir   string
	Input []byte
}

// Result is what the command has printed, and its exit status.
type Result struct {
	Output []byte
	Status int
}
