package diagnose

import (
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// A library that has no room for a message keeps it, and all later ones, until some receiver takes its own in. So a
// message that has been sent can wait for a third rank, which is outside MPI.

// backlogs has the sends that may wait so, and the ranks for which they would.
type backlogs struct {
	routes map[route]bool
	// anyDrains is the condition that a rank which takes nothing in now can do so. It is nil if there is no such rank.
	anyDrains *node
}

// route is between world ranks. The sender is Any to stand for all, and the receiver Unknown if it may be any.
type route struct {
	comm     snapshot.Key
	sender   mpi.Value
	receiver mpi.Value
}

// orWhenBacklogClears widens the condition for a receive whose message may have been sent already.
func (b *builder) orWhenBacklogClears(p *process, receive operation, completion *node) *node {
	if b.backlogs == nil {
		b.backlogs = b.findBacklogs()
	}
	if b.backlogs.anyDrains == nil {
		return completion
	}
	toHere := route{comm: receive.comm.Key(), sender: receive.PeerWorld, receiver: p.Rank}
	if !receive.Peer.IsNumber() {
		toHere.sender = mpi.Any
	}
	toAnywhere := toHere
	toAnywhere.receiver = mpi.Unknown
	if !b.backlogs.routes[toHere] && !b.backlogs.routes[toAnywhere] {
		return completion
	}
	return b.anyOf([]*node{completion, b.backlogs.anyDrains})
}

func (b *builder) findBacklogs() *backlogs {
	found := &backlogs{routes: map[route]bool{}}
	for p, comm := range b.communicators {
		for i := range comm.Sends.Items {
			send := &comm.Sends.Items[i]
			if send.MayBeBacklogged && send.Open() && b.join.Partner(comm, send) == nil {
				found.routes[route{comm: comm.Key(), sender: p.Rank, receiver: send.PeerWorld}] = true
				found.routes[route{comm: comm.Key(), sender: mpi.Any, receiver: send.PeerWorld}] = true
			}
		}
	}
	if len(found.routes) == 0 {
		return found
	}
	var away []*node
	for rank, p := range b.ranks {
		if b.makesNoProgress(p) && !b.hasEnded(rank) {
			away = append(away, b.senderOf(rank))
		}
	}
	if len(away) > 0 {
		found.anyDrains = b.anyOf(away)
	}
	return found
}
