package syscalls

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

const unixProtocol = "unix"

// unixSocket is what the kernel says of one.
type unixSocket struct {
	path string
	// peer is an inode. It is 0 without a connection, and until that is accepted.
	peer       uint64
	listens    bool
	isDatagram bool
}

// socketTable names the sockets of one protocol in one network namespace.
type socketTable struct {
	namespace string
	protocol  procfs.Protocol
}

func (w waiter) resolveSocket(object *snapshot.Object) {
	// The tables are as slow to read as the peers are to find.
	if !w.FindsPeers {
		return
	}
	if socket, found := askOfUnixSocket(object.ID); found {
		w.resolveUnixSocket(object, socket)
		return
	}
	for _, protocol := range []procfs.Protocol{procfs.TCP, procfs.UDP} {
		table := w.sockets(protocol)
		i := slices.IndexFunc(table, func(socket procfs.Socket) bool { return socket.Inode == object.ID })
		if i >= 0 {
			object.Protocol = string(protocol)
			w.resolveInternetSocket(object, table[i], table)
			return
		}
	}
}

// noteLimitOfSocket is for SO_RCVTIMEO and SO_SNDTIMEO, which show only in how a stop ends the call.
//
// Evidence: the kernel resumes a call on a socket only if that has no time limit.
func (w waiter) noteLimitOfSocket() {
	w.System.Timed = w.System.Timed || w.fails
	w.System.Complete = w.System.Complete && w.stopped
}

func (w waiter) sockets(protocol procfs.Protocol) []procfs.Socket {
	namespace, err := procfs.NetworkNamespace(w.thread)
	if err != nil {
		return nil
	}
	name := socketTable{namespace: namespace, protocol: protocol}
	table, known := w.pass.sockets[name]
	if !known {
		table, _ = procfs.Sockets(w.thread, protocol)
		w.pass.sockets[name] = table
	}
	return table
}

// resolveUnixSocket gives a client the path of its server.
//
// Evidence: only its peer can write to a connection, or make room in it. Anybody can send to a datagram socket's name.
func (w waiter) resolveUnixSocket(object *snapshot.Object, socket unixSocket) {
	object.Protocol = unixProtocol
	object.Listens = socket.listens
	if socket.path != "" && object.Path == "" {
		object.Path = socket.path
	}
	if socket.peer == 0 {
		return
	}
	if object.Path == "" {
		peer, _ := askOfUnixSocket(socket.peer)
		object.Path = peer.path
	}
	isAll := w.findHoldersOfSocket(object, socket.peer)
	object.PeersComplete = isAll && (!socket.isDatagram || object.Path == "")
}

// resolveInternetSocket finds a peer only in the same network namespace.
//
// Evidence: the connection stands at both ends, and the kernel has no bytes left that it could deliver by itself.
func (w waiter) resolveInternetSocket(object *snapshot.Object, socket procfs.Socket, table []procfs.Socket) {
	object.Local = socket.Local.String()
	object.Listens = socket.State == procfs.Listen
	if socket.Remote.Port() == 0 {
		return
	}
	object.Address = socket.Remote.String()
	i := slices.IndexFunc(table, func(other procfs.Socket) bool {
		return other.Local == socket.Remote && other.Remote == socket.Local
	})
	if i < 0 || table[i].Inode == 0 {
		w.findListener(object, socket, table)
		return
	}
	peer := table[i]
	isAll := w.findHoldersOfSocket(object, peer.Inode)
	stands := socket.State == procfs.Established && peer.State == procfs.Established
	isDrained := peer.SendQueue == 0 && socket.SendQueue == 0 && socket.ReceiveQueue == 0
	object.PeersComplete = isAll && object.Protocol == string(procfs.TCP) && stands && isDrained
}

// findListener is for a connection that has not been accepted.
func (w waiter) findListener(object *snapshot.Object, socket procfs.Socket, table []procfs.Socket) {
	server := socket.Remote
	isHere := server.Addr().IsLoopback() || server.Addr() == socket.Local.Addr()
	i := slices.IndexFunc(table, func(other procfs.Socket) bool {
		return other.Remote.Port() == 0 && other.Inode != 0 && serves(other.Local, server)
	})
	if isHere && i >= 0 {
		w.findHoldersOfSocket(object, table[i].Inode)
	}
}

func serves(bound, wanted netip.AddrPort) bool {
	return bound == wanted || (bound.Addr().IsUnspecified() && bound.Port() == wanted.Port())
}

// findHoldersOfSocket reports whether it has found them all.
func (w waiter) findHoldersOfSocket(object *snapshot.Object, inode uint64) bool {
	found := w.holdersOf(fmt.Sprintf("socket:[%d]", inode))
	w.setPeers(object, pidsOf(found.openings))
	object.Searched = found.finished
	return found.finished && len(found.openings) > 0 && !w.couldBeShared(found.openings)
}
