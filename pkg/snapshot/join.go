package snapshot

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Key is the same for one communicator on each of its members.
type Key struct {
	ID string
	// The sides of an intercommunicator are in order of index, so both agree.
	GroupA, GroupB int
}

// Key identifies the communicator across processes.
func (c *Communicator) Key() Key {
	return Key{c.ID, max(c.Local, c.Remote), min(c.Local, c.Remote)}
}

// Channel returns the counters for a peer, which are 0 for one never in touch.
func (c *Communicator) Channel(peer int) mpi.Channel {
	i, found := slices.BinarySearchFunc(c.Channels, peer, func(c mpi.Channel, peer int) int { return cmp.Compare(int(c.Peer), peer) })
	if !found {
		return mpi.Channel{Peer: int32(peer)}
	}
	return c.Channels[i]
}

// Join relates what the processes of one pass hold about each other. It is not
// safe for concurrent use.
type Join struct {
	snapshot *Snapshot
	byRank   []*Process
	many     map[*Process]map[Key]*Communicator
	inFlight map[*Communicator][]InFlight
	partners map[*Communicator]map[partnerKey]*mpi.Operation
}

type partnerKey struct {
	sender  mpi.Value
	request target.Address
	// tag and bytes stand in where a message does not name its send.
	tag, bytes mpi.Value
}

// InFlight counts messages that a peer has sent and that were not taken in yet.
// They are in no queue of the receiver.
type InFlight struct {
	Peer, PeerWorld mpi.Value
	// Count is Unknown if the two sides were read too far apart to tell.
	Count mpi.Value
}

// Join relates the processes of the last pass.
func (s *Snapshot) Join() *Join {
	j := &Join{
		snapshot: s, byRank: make([]*Process, s.Size()), many: map[*Process]map[Key]*Communicator{},
		inFlight: map[*Communicator][]InFlight{}, partners: map[*Communicator]map[partnerKey]*mpi.Operation{},
	}
	processes := s.Latest()
	for i := range processes {
		if p := &processes[i]; p.Rank.IsNumber() && p.State != Unreadable {
			j.byRank[p.Rank] = p
		}
	}
	for i := range processes {
		for c := range processes[i].Communicators() {
			j.countInFlight(&processes[i], &processes[i].MPI.Communicators[c])
		}
	}
	return j
}

func (j *Join) countInFlight(sender *Process, comm *Communicator) {
	if !comm.Counted {
		return
	}
	for _, channel := range comm.Channels {
		if theirs := j.Counterpart(comm, mpi.Value(channel.Peer)); theirs != nil && theirs.Counted {
			if count := channel.Sent - theirs.Channel(comm.Rank).Received; count != 0 {
				receiver := j.snapshot.Groups[comm.Peers()].WorldRank(mpi.Value(channel.Peer))
				j.inFlight[theirs] = append(j.inFlight[theirs], InFlight{mpi.Value(comm.Rank), sender.Rank, j.backlog(count, sender, receiver)})
			}
		}
	}
}

// backlog interprets a difference of wrapping counters. Unless both sides stood
// still, a large one may be negative: the receiver ran on after the sender was read.
func (j *Join) backlog(difference uint16, sender *Process, receiver mpi.Value) mpi.Value {
	if int16(difference) < 0 && (sender.State != Stopped || j.Process(receiver).State != Stopped) {
		return mpi.Unknown
	}
	return mpi.Value(difference)
}

// Process returns a rank's process, or nil if it is missing.
func (j *Join) Process(rank mpi.Value) *Process {
	if rank < 0 || rank >= mpi.Value(len(j.byRank)) {
		return nil
	}
	return j.byRank[rank]
}

// Counterpart returns the same communicator as a peer holds it, or nil.
func (j *Join) Counterpart(comm *Communicator, peer mpi.Value) *Communicator {
	p := j.Process(j.snapshot.Groups[comm.Peers()].WorldRank(peer))
	if p == nil {
		return nil
	}
	list, key := p.Communicators(), comm.Key()
	const few = 8
	if len(list) <= few {
		if i := slices.IndexFunc(list, func(c Communicator) bool { return c.ID == key.ID && c.Key() == key }); i >= 0 {
			return &list[i]
		}
		return nil
	}
	if j.many[p] == nil {
		j.many[p] = make(map[Key]*Communicator, len(list))
		for i := range list {
			j.many[p][list[i].Key()] = &list[i]
		}
	}
	return j.many[p][key]
}

// InFlight lists, in order of the senders' world ranks, what is on its way to a
// communicator from the senders that were read.
func (j *Join) InFlight(comm *Communicator) []InFlight { return j.inFlight[comm] }

// Partner returns what the receiver holds for a send that waits for it: an
// unexpected message, or the receive that has matched it. It may be nil.
func (j *Join) Partner(comm *Communicator, send *mpi.Operation) *mpi.Operation {
	theirs := j.Counterpart(comm, send.Peer)
	if theirs == nil || !send.Open() {
		return nil
	}
	if j.partners[theirs] == nil {
		index := map[partnerKey]*mpi.Operation{}
		for _, items := range [][]mpi.Operation{theirs.Receives.Items, theirs.Unexpected.Items} {
			for i := range items {
				op, sender := &items[i], items[i].Peer
				if op.Actual != nil {
					sender = op.Actual.Peer
				}
				if op.SenderRequest != 0 {
					index[partnerKey{sender: sender, request: op.SenderRequest}] = op
				} else if op.Kind == mpi.Message && !theirs.Counted {
					index[partnerKey{sender: sender, tag: op.Tag, bytes: op.Bytes}] = op
				}
			}
		}
		j.partners[theirs] = index
	}
	partner := j.partners[theirs][partnerKey{sender: mpi.Value(comm.Rank), request: knownAs(send)}]
	if partner == nil && !comm.Counted {
		// Messages do not overtake, so while one like it is unmatched, so is this.
		partner = j.partners[theirs][partnerKey{sender: mpi.Value(comm.Rank), tag: send.Tag, bytes: send.Bytes}]
	}
	// Addresses are reused, and the two sides were read at different times.
	if partner != nil && partner.Kind == mpi.Message && partner.Sequence.IsNumber() && send.Sequence.IsNumber() && partner.Sequence != send.Sequence {
		return nil
	}
	return partner
}

// Status is an operation's status, given what its peer shows too.
func (j *Join) Status(comm *Communicator, op *mpi.Operation) mpi.Status {
	if op.Kind == mpi.Send {
		if partner := j.Partner(comm, op); partner != nil && partner.Kind == mpi.Receive {
			return mpi.Matched
		}
	}
	return op.Status
}
