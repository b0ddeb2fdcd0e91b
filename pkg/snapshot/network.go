package snapshot

// Network is what could be seen, from outside the MPI library, of a process's ways to the other ranks.
type Network struct {
	// Unseen names a transport that the process may use, and whose messages cannot be seen. It may be empty.
	Unseen string
	// UnseenToAll says that this transport may also serve the ranks that are not known to be on another host.
	UnseenToAll bool
	// Sockets is nil unless they were read, which is done just after the pass.
	Sockets *Sockets
}

// Sockets are a process's own TCP sockets. It holds no address.
type Sockets struct {
	// Namespace is equal for processes that share a loopback device.
	Namespace uint64
	// Listening are the ports at which the process takes connections.
	Listening []uint16
	// Connections leaves out those within the namespace that hold nothing at either end.
	Connections []Connection
	// Orphans have been closed by their processes, and still have bytes to deliver. One process of each namespace
	// lists them.
	Orphans []Connection
	// StuckAtLauncher counts the bytes that the kernel sends in vain on the connections of the process's parent.
	StuckAtLauncher int
	// Carried is one more than the bytes that have gone, either way, through the connections that the process has
	// accepted. It is 0 if they were not counted.
	Carried uint64
}

// Connection is one end of a TCP connection.
type Connection struct {
	// ID is the same at both ends.
	ID                    uint64
	LocalPort, RemotePort uint16
	// Leaves says that the other end is not in the same namespace.
	Leaves bool
	// Opening says that the connection is still being made, and Ended that the other end will send no more.
	Opening, Ended bool
	// Blocking says that the process waits in the kernel when it uses the socket.
	Blocking bool
	// Retried says that the kernel has tried again to send, and has had no success since.
	Retried bool
	// Unacknowledged bytes were written and may not have arrived. Unread ones have, and wait for the process.
	Unacknowledged, Unread int
}
