package network

import (
	"fmt"
	"hash/fnv"
	"maps"
	"net/netip"
	"os"
	"slices"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// table has the sockets of one network namespace.
type table struct {
	id      uint64
	byInode map[uint64]procfs.Socket
	byEnds  map[ends]procfs.Socket
	// addresses are known to be the namespace's own.
	addresses map[netip.Addr]bool
	// unaccepted are the connections that wait at each listening port.
	unaccepted map[uint16][]procfs.Socket
	// orphans go to the first process that is described.
	orphans []procfs.Socket
	// udp has the inodes of the UDP sockets. It is nil until it is needed.
	udp map[uint64]bool
	// isOurs says that rankscope is in the namespace. Only then does the kernel give it byteCounts, which is nil until
	// it is needed.
	isOurs     bool
	byteCounts map[uint64]uint64
}

type ends struct {
	local, remote netip.AddrPort
}

func newTable(namespace string, sockets []procfs.Socket) *table {
	host, _ := os.Hostname()
	t := &table{
		id:         hashOf(host + " " + namespace),
		byInode:    map[uint64]procfs.Socket{},
		byEnds:     map[ends]procfs.Socket{},
		addresses:  map[netip.Addr]bool{},
		unaccepted: map[uint16][]procfs.Socket{},
	}
	for _, socket := range sockets {
		t.byEnds[ends{local: socket.Local, remote: socket.Remote}] = socket
		t.addresses[socket.Local.Addr()] = true
		switch {
		case socket.Inode != 0:
			t.byInode[socket.Inode] = socket
		case socket.State == procfs.SynReceived, socket.State == procfs.Established, socket.State == procfs.CloseWait:
			port := socket.Local.Port()
			t.unaccepted[port] = append(t.unaccepted[port], socket)
		case unacknowledged(socket) > 0:
			t.orphans = append(t.orphans, socket)
		}
	}
	return t
}

// socketsOf takes the descriptors of a process's sockets, by their inodes.
func (t *table) socketsOf(pid int, descriptors map[uint64]int) *snapshot.Sockets {
	found := &snapshot.Sockets{Namespace: t.id}
	for _, inode := range slices.Sorted(maps.Keys(descriptors)) {
		socket, isTCP := t.byInode[inode]
		switch {
		case isTCP && socket.State == procfs.Listen:
			found.Listening = append(found.Listening, socket.Local.Port())
		case isTCP && t.matters(socket):
			connection := t.describe(socket)
			connection.Blocking = procfs.IsBlocking(pid, descriptors[inode])
			found.Connections = append(found.Connections, connection)
		}
	}
	slices.Sort(found.Listening)
	found.Listening = slices.Compact(found.Listening)
	for _, port := range found.Listening {
		for _, socket := range t.unaccepted[port] {
			found.Connections = append(found.Connections, t.describe(socket))
		}
	}
	for _, socket := range t.orphans {
		found.Orphans = append(found.Orphans, t.describe(socket))
	}
	t.orphans = nil
	return found
}

// carriedBy is [snapshot.Sockets.Carried]. Every connection between two ranks was accepted by one of them, and none to
// the launcher or to a server was.
func (t *table) carriedBy(descriptors map[uint64]int, listening []uint16) uint64 {
	if !t.isOurs {
		return 0
	}
	carried := uint64(1)
	for inode := range descriptors {
		socket := t.byInode[inode]
		if socket.State == procfs.Listen || !slices.Contains(listening, socket.Local.Port()) {
			continue
		}
		if t.byteCounts == nil {
			t.byteCounts = readByteCounts()
		}
		carried += t.byteCounts[inode]
	}
	return carried
}

// stuckBytes counts what the kernel sends in vain, at either end of some sockets. It takes them as socketsOf does.
func (t *table) stuckBytes(descriptors map[uint64]int) int {
	bytes := 0
	for inode := range descriptors {
		socket := t.byInode[inode]
		for _, end := range []procfs.Socket{socket, t.otherEnd(socket)} {
			if end.Retries > 0 {
				bytes += unacknowledged(end)
			}
		}
	}
	return bytes
}

// otherEnd is zero unless it is in the namespace.
func (t *table) otherEnd(socket procfs.Socket) procfs.Socket {
	return t.byEnds[ends{local: socket.Remote, remote: socket.Local}]
}

// matters reports whether a connection may hold something, at this end or at the other.
func (t *table) matters(socket procfs.Socket) bool {
	return t.leaves(socket) || holdsSomething(socket) || holdsSomething(t.otherEnd(socket))
}

func (t *table) leaves(socket procfs.Socket) bool {
	remote := socket.Remote.Addr()
	return !remote.IsLoopback() && !t.addresses[remote]
}

func (t *table) describe(socket procfs.Socket) snapshot.Connection {
	return snapshot.Connection{
		ID:             t.idOf(socket),
		LocalPort:      socket.Local.Port(),
		RemotePort:     socket.Remote.Port(),
		Leaves:         t.leaves(socket),
		Opening:        isOpening(socket),
		Ended:          hasReceivedFin(socket),
		Retried:        socket.Retries > 0,
		Unacknowledged: unacknowledged(socket),
		Unread:         unread(socket),
	}
}

// idOf is a hash, so that a snapshot names none of the machines that a program talks to.
func (t *table) idOf(socket procfs.Socket) uint64 {
	both := []netip.AddrPort{socket.Local, socket.Remote}
	slices.SortFunc(both, netip.AddrPort.Compare)
	if t.leaves(socket) {
		return hashOf(fmt.Sprint(both))
	}
	// Every namespace has the same loopback addresses.
	return hashOf(fmt.Sprint(both, t.id))
}

func hashOf(text string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(text))
	return hash.Sum64()
}

// hasUDPAmong takes the descriptors of a process's sockets, by their inodes.
func (t *table) hasUDPAmong(pid int, descriptors map[uint64]int) bool {
	if t.udp == nil {
		t.udp = map[uint64]bool{}
		sockets, _ := procfs.Sockets(pid, procfs.UDP)
		for _, socket := range sockets {
			t.udp[socket.Inode] = true
		}
	}
	for inode := range descriptors {
		if t.udp[inode] {
			return true
		}
	}
	return false
}

func holdsSomething(socket procfs.Socket) bool {
	return isOpening(socket) || unacknowledged(socket) > 0 || unread(socket) > 0
}

func isOpening(socket procfs.Socket) bool {
	return socket.State == procfs.SynSent || socket.State == procfs.SynReceived
}

func hasReceivedFin(socket procfs.Socket) bool {
	return socket.State == procfs.CloseWait || socket.State == procfs.Closing || socket.State == procfs.LastAck
}

// unacknowledged leaves out a SYN or a FIN, which carries no message.
func unacknowledged(socket procfs.Socket) int {
	switch socket.State {
	case procfs.SynSent, procfs.FinWait1, procfs.Closing, procfs.LastAck:
		return max(socket.SendQueue-1, 0)
	default:
		return socket.SendQueue
	}
}

func unread(socket procfs.Socket) int {
	if hasReceivedFin(socket) {
		return max(socket.ReceiveQueue-1, 0)
	}
	return socket.ReceiveQueue
}
