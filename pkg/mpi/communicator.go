package mpi

import "github.com/rankscope/rankscope/pkg/target"

// Communicator is one communicator as one process sees it.
type Communicator struct {
	Address target.Address
	// ID is the same on every member. Communicators with different members may share it.
	ID   string
	Name string
	// Rank is this process's rank in Local.
	Rank int
	// Remote is nil except in an intercommunicator.
	Local, Remote *Group
	// Posted changes whenever a receive or probe is started, and is Unknown if
	// the library keeps no such count.
	Posted Value
	// Offloaded is one more than the number of collectives that this member has begun in a component with its own
	// transport. It is 0 if none counts them.
	Offloaded Value
}

// Peers returns the group that peer ranks refer to.
func (c Communicator) Peers() *Group {
	if c.Remote != nil {
		return c.Remote
	}
	return c.Local
}

// Channel counts the messages exchanged with one peer on one communicator.
// Sent here minus Received there, modulo 65536, is the number still in flight.
type Channel struct {
	Peer int32
	// Sent counts messages started towards the peer, and Received those from it
	// that were taken in, whether or not a receive has matched them.
	Sent, Received uint16
}

// Collective is a nonblocking collective operation under way.
type Collective struct {
	Request target.Address
	// Instance is the same on each member for one operation.
	Instance int64
	// Awaits is what its current step needs.
	Awaits Awaited
}
