package profile

// This file finds the ranks that a process waits for in one pass.

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// mostAwaited bounds the entries of a process. One that waits for more ranks counts as waiting for their communicator.
const mostAwaited = 64

// awaited is some ranks, and a text that is the same for the same ones in every pass.
type awaited struct {
	key   string
	ranks mpi.Group
}

// groupKeys has the key of each of one snapshot's groups that has been met.
type groupKeys map[int]string

func (k groupKeys) of(look *snapshot.Snapshot, index int) awaited {
	if k[index] == "" {
		k[index] = keyOf(&look.Groups[index])
	}
	return awaited{key: k[index], ranks: mpi.Group{Runs: look.Groups[index].Runs}}
}

func keyOf(group *mpi.Group) string { return fmt.Sprint(group.Runs) }

func onlyRank(rank mpi.Value) awaited {
	return awaited{key: strconv.Itoa(int(rank)), ranks: mpi.Group{Runs: []mpi.Run{{Count: 1, World: rank}}}}
}

// awaitedBy gives nothing if the pass does not show whom the process waits for.
func (k groupKeys) awaitedBy(look *snapshot.Snapshot, p *snapshot.Process) []awaited {
	var found []awaited
	comms := p.Communicators()
	for i := range comms {
		comm := &comms[i]
		peers, areAll := awaitedPeers(p, comm)
		if areAll {
			found = append(found, k.of(look, comm.Peers()))
			continue
		}
		for _, peer := range peers {
			found = append(found, onlyRank(peer))
		}
	}
	return found
}

// awaitedPeers gives areAll if the wait is on the communicator as a whole.
func awaitedPeers(p *snapshot.Process, comm *snapshot.Communicator) (peers []mpi.Value, areAll bool) {
	if slices.ContainsFunc(p.Threads, func(thread snapshot.Thread) bool { return isInCollective(thread.Call, comm) }) {
		return nil, true
	}
	for _, queue := range []snapshot.Queue{comm.Sends, comm.Receives} {
		for i := range queue.Items {
			operation := &queue.Items[i]
			if operation.Awaited != mpi.Yes || !operation.Open() {
				continue
			}
			// The steps of a collective go to neighbours, which only pass the delay on.
			if operation.Internal || !operation.PeerWorld.IsNumber() || len(peers) == mostAwaited {
				return nil, true
			}
			if !slices.Contains(peers, operation.PeerWorld) {
				peers = append(peers, operation.PeerWorld)
			}
		}
	}
	return peers, false
}

// isInCollective reports a call that is, or waits for, a collective on the communicator. The call may be nil.
func isInCollective(call *mpi.Call, comm *snapshot.Communicator) bool {
	if call == nil {
		return false
	}
	isAwaited := func(started mpi.Collective) bool { return slices.Contains(call.Awaits.Requests, started.Request) }
	isBlocking := call.Arguments != nil && call.Arguments.Communicator == comm.ID
	return isBlocking || slices.ContainsFunc(comm.Collectives, isAwaited)
}

func (p *processTally) addAwaited(found []awaited) {
	if len(found) > 0 {
		p.AwaitingLooks++
	}
	for _, entry := range found {
		position, isKnown := p.awaitedAt[entry.key]
		if !isKnown && len(p.Awaited) >= 4*mostAwaited {
			continue
		}
		if !isKnown {
			position = len(p.Awaited)
			p.awaitedAt[entry.key] = position
			p.Awaited = append(p.Awaited, snapshot.AwaitedCount{Ranks: entry.ranks})
		}
		p.Awaited[position].Count++
	}
}
