package diagnose

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// peerIndex finds the ranks among the processes at the other end of an object. Each part is nil until it is needed.
type peerIndex struct {
	byPID    map[pidOnHost]*process
	byFarEnd map[farEnd]*process
}

// farEnd is one end of a TCP connection that leaves its node.
type farEnd struct {
	id                    uint64
	localPort, remotePort uint16
}

// withPeers gives "" if there are none.
func (w *writer) withPeers(t *thread, joint string, peers []snapshot.Peer) string {
	if len(peers) == 0 {
		return ""
	}
	return joint + w.peerNames(t, peers)
}

// peerNames names processes of a thread's node: as ranks or as the launcher, where they are.
func (w *writer) peerNames(t *thread, peers []snapshot.Peer) string {
	var ranks []int
	var names []string
	for _, peer := range peers {
		switch p := w.rankWithPID(t.process.Host, peer.PID); {
		case peer.PID == t.process.PID:
			names = append(names, "this process itself")
		case p != nil:
			ranks = append(ranks, int(p.Rank))
		case peer.Launcher:
			names = append(names, "the launcher "+commandAndPID(peer))
		default:
			names = append(names, commandAndPID(peer))
		}
	}
	if len(ranks) > 0 {
		names = slices.Insert(names, 0, rankset.Named("rank", rankset.Sorted(ranks)))
	}
	return listOfNames(names)
}

func commandAndPID(peer snapshot.Peer) string {
	if peer.Command == "" {
		return fmt.Sprintf("pid %d", peer.PID)
	}
	return fmt.Sprintf("`%s` (pid %d)", peer.Command, peer.PID)
}

func listOfNames(names []string) string {
	const mostNames = 3
	if len(names) > mostNames {
		more := fmt.Sprintf("%d more", len(names)-mostNames+1)
		names = append(slices.Clone(names[:mostNames-1]), more)
	}
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

// rankWithPID may give nil.
func (w *writer) rankWithPID(host string, pid int) *process {
	if w.peers.byPID == nil {
		w.peers.byPID = map[pidOnHost]*process{}
		for _, p := range w.byRank {
			if p != nil && p.State != snapshot.Exited {
				w.peers.byPID[pidOnHost{host: p.Host, pid: p.PID}] = p
			}
		}
	}
	return w.peers.byPID[pidOnHost{host: host, pid: pid}]
}

// farRankOf names the rank on another node that has the other end of a TCP connection, or gives "".
func (w *writer) farRankOf(t *thread, socket snapshot.Object) string {
	local, _ := netip.ParseAddrPort(socket.Local)
	remote, _ := netip.ParseAddrPort(socket.Address)
	if socket.Protocol != "tcp" {
		return ""
	}
	for _, own := range farConnectionsOf(t.process) {
		if own.LocalPort != local.Port() || own.RemotePort != remote.Port() {
			continue
		}
		end := farEnd{id: own.ID, localPort: own.RemotePort, remotePort: own.LocalPort}
		if owner := w.ownerOf(end); owner != nil && owner != t.process {
			return owner.name()
		}
	}
	return ""
}

func (w *writer) ownerOf(end farEnd) *process {
	if w.peers.byFarEnd == nil {
		w.peers.byFarEnd = map[farEnd]*process{}
		for i := range w.processes {
			p := &w.processes[i]
			for _, c := range farConnectionsOf(p) {
				w.peers.byFarEnd[farEnd{id: c.ID, localPort: c.LocalPort, remotePort: c.RemotePort}] = p
			}
		}
	}
	return w.peers.byFarEnd[end]
}

func farConnectionsOf(p *process) []snapshot.Connection {
	if p.Network == nil || p.Network.Sockets == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.Network.Sockets.Connections), func(c snapshot.Connection) bool {
		return !c.Leaves
	})
}
