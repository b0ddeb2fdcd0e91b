package snapshot

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// MPI is the state of a process's MPI library.
type MPI struct {
	Info mpi.Info
	// Outcome is about the list of communicators.
	Outcome
	Communicators []Communicator
}

// clone returns a copy whose communicators can be changed. Their own lists are still shared.
func (m *MPI) clone() *MPI {
	copied := *m
	copied.Communicators = slices.Clone(m.Communicators)
	return &copied
}

// NoGroup is the Remote of a communicator that is no intercommunicator.
const NoGroup = -1

// Communicator is one communicator as one process sees it.
type Communicator struct {
	ID   string
	Name string
	Rank int
	// Local and Remote index [Snapshot.Groups].
	Local, Remote int
	Posted        mpi.Value
	Offloaded     mpi.Value

	Sends, Receives, Unexpected Queue
	// Channels are sorted by peer. They mean something only if Counted.
	Channels    []mpi.Channel
	Counted     bool
	Collectives []mpi.Collective
	// Window is nil unless a window owns the communicator.
	Window *mpi.Window
}

// Peers returns the index of the group that peer ranks refer to.
func (c *Communicator) Peers() int {
	if c.Remote != NoGroup {
		return c.Remote
	}
	return c.Local
}

// Key is the same for one communicator on each of its members.
type Key struct {
	ID string
	// The sides of an intercommunicator are in order of index, so both agree.
	GroupA, GroupB int
}

// Key identifies the communicator across processes.
func (c *Communicator) Key() Key {
	return Key{ID: c.ID, GroupA: max(c.Local, c.Remote), GroupB: min(c.Local, c.Remote)}
}

// Channel returns the counters for a peer, which are 0 for one never in touch.
func (c *Communicator) Channel(peer int) mpi.Channel {
	i, found := slices.BinarySearchFunc(c.Channels, peer, func(channel mpi.Channel, peer int) int {
		return cmp.Compare(int(channel.Peer), peer)
	})
	if !found {
		return mpi.Channel{Peer: int32(peer)}
	}
	return c.Channels[i]
}

// Queue is one message queue.
type Queue struct {
	// Outcome is never nil, and is shared by many queues.
	*Outcome
	Items []mpi.Operation
}
