package snapshot

import "time"

// SystemCall is a call to the kernel in which a thread sleeps.
type SystemCall struct {
	// Name is the kernel's, such as "read". It is empty for a thread that the kernel holds outside any call, as in a
	// page fault.
	Name string
	// Timed says that the call has a time limit.
	Timed bool
	// Limit is the time that was asked for, or what is left of it. It is 0 if that is not known.
	Limit time.Duration
	// Channel is the kernel's function in which the thread sleeps, or empty.
	Channel string
	// Objects are what it waits on, as far as they are known. If there are several, any one can end the wait.
	Objects []Object
	// Complete says that the call is known to have blocked, and that Objects has all that it waits on.
	Complete bool
	// Transferred counts the bytes that the thread has ever read and written, but for those of send and recv. It is 0
	// if that is not known.
	Transferred uint64
}

// ObjectKind says what an [Object] is. A snapshot of a later release may have kinds that are not listed here.
type ObjectKind string

// The kinds of object. A descriptor of which only the number is known, as in a core, has none.
const (
	// FileObject is also a folder or a device, and any path of which no more is known.
	FileObject ObjectKind = "file"
	// PipeObject is also a FIFO, which has a path.
	PipeObject     ObjectKind = "pipe"
	SocketObject   ObjectKind = "socket"
	TerminalObject ObjectKind = "terminal"
	FileLockObject ObjectKind = "file-lock"
	ChildObject    ObjectKind = "child"
	// SemaphoreObject is a set of System V. MessageQueueObject is of System V, or of POSIX if it has a path.
	SemaphoreObject    ObjectKind = "semaphore"
	MessageQueueObject ObjectKind = "message-queue"
	// EventObject is a descriptor without a file. Its Path is the kernel's name for its sort, such as "eventfd".
	EventObject ObjectKind = "event"
)

// The standard streams.
const (
	StandardInput  = "standard input"
	StandardOutput = "standard output"
	StandardError  = "standard error"
)

// Object is what a system call waits on. Any field may be zero.
type Object struct {
	Kind ObjectKind
	// Stream names the descriptors 0 to 2, and Descriptor is the number of any other.
	Stream     string
	Descriptor int
	// ID is the inode of a pipe, a socket or a file, or the identifier of a System V object.
	ID uint64
	// Path is that of a file, a FIFO, a terminal or a socket. Mount and FileSystem say where it lies, and its type.
	Path       string
	Mount      string
	FileSystem string
	// Unresolved says that Path is as the program gave it, so a symbolic link in it may lead to another mount.
	Unresolved bool
	// Protocol is "tcp", "udp" or "unix". Address is the other end of a socket and Local its own, as host and port.
	Protocol string
	Address  string
	Local    string
	// Listens says that a socket waits for connections.
	Listens bool
	// Writes says that the call waits to write, and not to read. Of a lock, it says that an exclusive one is wanted.
	Writes bool
	// Peers are the processes on the same node that have the other end, hold the lock, or are the awaited children.
	// The thread's own process is among them if that is true of it. They are sorted by pid.
	Peers []Peer
	// Searched says that peers were looked for, in all processes that could be read.
	Searched bool
	// PeersComplete says that the wait on this object lasts until one of Peers acts or ends. It is never set for what
	// any process may yet open, such as a FIFO or a listening socket.
	PeersComplete bool
}

// Peer is a process at the other end of an [Object].
type Peer struct {
	PID int
	// Command is the kernel's name for it, of at most 15 bytes.
	Command string
	// Launcher says that it is the process of a launcher that has started the thread's own.
	Launcher bool
}
