package snapshot

// SystemCall is a call to the kernel in which a thread sleeps.
type SystemCall struct {
	// Name is the kernel's, such as "read".
	Name string
	// Timed says that the call has a time limit.
	Timed bool
	// Channel is the kernel's function in which the thread sleeps, or empty.
	Channel string
	// Objects are what it waits on, as far as they are known. If there are several, any one can end the wait.
	Objects []Object
}

// ObjectKind says what an [Object] is. A snapshot of a later release may have kinds that are not listed here.
type ObjectKind string

// The kinds of object.
const (
	FileObject ObjectKind = "file"
	// PipeObject is also a FIFO, which has a path.
	PipeObject     ObjectKind = "pipe"
	SocketObject   ObjectKind = "socket"
	TerminalObject ObjectKind = "terminal"
	FileLockObject ObjectKind = "file-lock"
	ChildObject    ObjectKind = "child"
)

// Object is what a system call waits on. Any field may be zero.
type Object struct {
	Kind ObjectKind
	// Stream is "standard input", "standard output" or "standard error", if the object is that.
	Stream string
	// Path is that of a file, a FIFO, a terminal or a socket. Mount and FileSystem say where it lies, and its type.
	Path       string
	Mount      string
	FileSystem string
	// Address is the other end of a socket, as host and port.
	Address string
	// Writes says that the call waits to write, and not to read.
	Writes bool
	// Peers are the processes on the same node that have the other end, hold the lock, or are the awaited children.
	Peers []Peer
}

// Peer is a process at the other end of an [Object].
type Peer struct {
	PID     int
	Command string
}
