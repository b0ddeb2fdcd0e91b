package snapshot

import (
	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Join relates what the processes of one pass hold about each other. It is not
// safe for concurrent use.
type Join struct {
	snapshot *Snapshot
	// byRank is in the order of ranks.
	byRank []*Process
	ranks  rankset.Index
	// worldOf has the number of each communicator's world. It is nil unless there are several that are not united.
	worldOf map[*Communicator]int
	// inFlight is by the receiver's communicator.
	inFlight map[*Communicator][]InFlight
	// communicators and partners are indexes that are made when first needed.
	communicators map[*Process]map[Key]*Communicator
	partners      map[*Communicator]map[partnerKey]*mpi.Operation
}

// partnerKey identifies a send among the operations of its receiver.
type partnerKey struct {
	sender  mpi.Value
	request target.Address
	// tag and bytes stand in where a message does not name its send.
	tag   mpi.Value
	bytes mpi.Value
}

// InFlight counts messages that a peer has sent and that were not taken in yet.
// They are in no queue of the receiver.
type InFlight struct {
	Peer, PeerWorld mpi.Value
	// Count is Unknown if the two sides were read too far apart to tell.
	Count mpi.Value
}

// Join relates the processes of the last pass. It relates those of different worlds only if they are united.
func (s *Snapshot) Join() *Join {
	j := &Join{
		snapshot:      s,
		inFlight:      map[*Communicator][]InFlight{},
		communicators: map[*Process]map[Key]*Communicator{},
		partners:      map[*Communicator]map[partnerKey]*mpi.Operation{},
	}
	processes := s.Latest()
	j.indexRanks()
	for i := range processes {
		communicators := processes[i].Communicators()
		for c := range communicators {
			j.countInFlight(&processes[i], &communicators[c])
		}
	}
	return j
}

func (j *Join) indexRanks() {
	processes := j.snapshot.Latest()
	var ends messageEnds
	united := j.snapshot.United()
	if united != j.snapshot {
		ends = newMessageEnds(processes, j.snapshot.Groups)
		j.worldOf = map[*Communicator]int{}
	}
	j.ranks = united.rankIndex()
	j.byRank = make([]*Process, j.ranks.Len())
	for i := range processes {
		p := &processes[i]
		rank := ends.own(p)
		if position, isRank := j.ranks.Position(int(rank)); isRank && p.accountsForRank() {
			j.byRank[position] = p
		}
		for c := 0; j.worldOf != nil && c < len(p.Communicators()); c++ {
			j.worldOf[&p.MPI.Communicators[c]], _ = SplitRank(rank)
		}
	}
}

func (j *Join) countInFlight(sender *Process, comm *Communicator) {
	if !comm.Counted {
		return
	}
	for _, channel := range comm.Channels {
		peer := mpi.Value(channel.Peer)
		theirs := j.Counterpart(comm, peer)
		if theirs == nil || !theirs.Counted {
			continue
		}
		difference := channel.Sent - theirs.Channel(comm.Rank).Received
		if difference == 0 {
			continue
		}
		j.inFlight[theirs] = append(j.inFlight[theirs], InFlight{
			Peer:      mpi.Value(comm.Rank),
			PeerWorld: sender.Rank,
			Count:     backlog(difference, sender, j.peerProcess(comm, peer)),
		})
	}
}

// backlog interprets a difference of wrapping counters. Unless both sides stood
// still, a large one may be negative: the receiver ran on after the sender was read.
func backlog(difference uint16, sender, receiver *Process) mpi.Value {
	bothStopped := sender.State == Stopped && receiver.State == Stopped
	if int16(difference) < 0 && !bothStopped {
		return mpi.Unknown
	}
	return mpi.Value(difference)
}

// Process returns the process of one of the ranks that [Snapshot.Size] counts, or nil if it is missing.
func (j *Join) Process(rank mpi.Value) *Process { return j.processIn(0, rank) }

func (j *Join) processIn(world int, rank mpi.Value) *Process {
	if j.worldOf != nil && isRank(rank) {
		rank = mpi.Value(rankset.Unite(world, int(rank)))
	}
	position, found := j.ranks.Position(int(rank))
	if !found {
		return nil
	}
	return j.byRank[position]
}

func (j *Join) peerProcess(comm *Communicator, peer mpi.Value) *Process {
	return j.processIn(j.worldOf[comm], j.snapshot.Groups[comm.Peers()].WorldRank(peer))
}

// Counterpart returns the same communicator as a peer holds it, or nil.
func (j *Join) Counterpart(comm *Communicator, peer mpi.Value) *Communicator {
	p := j.peerProcess(comm, peer)
	if p == nil {
		return nil
	}
	key := comm.Key()
	candidates := p.Communicators()
	// Most processes have so few that a map for each would cost more than it saves.
	const few = 8
	if len(candidates) > few {
		return j.communicatorsOf(p)[key]
	}
	for i := range candidates {
		if candidates[i].Key() == key {
			return &candidates[i]
		}
	}
	return nil
}

func (j *Join) communicatorsOf(p *Process) map[Key]*Communicator {
	if index, known := j.communicators[p]; known {
		return index
	}
	communicators := p.Communicators()
	index := make(map[Key]*Communicator, len(communicators))
	for i := range communicators {
		index[communicators[i].Key()] = &communicators[i]
	}
	j.communicators[p] = index
	return index
}

// InFlight lists, in order of the senders' world ranks, what is on its way to a
// communicator from the senders that were read.
func (j *Join) InFlight(comm *Communicator) []InFlight {
	return j.inFlight[comm]
}

// Partner returns what the receiver holds for a send that waits for it: an
// unexpected message, or the receive that has matched it. It may be nil.
func (j *Join) Partner(comm *Communicator, send *mpi.Operation) *mpi.Operation {
	theirs := j.Counterpart(comm, send.Peer)
	if theirs == nil || !send.Open() {
		return nil
	}
	partners := j.partnersIn(theirs)
	sender := mpi.Value(comm.Rank)
	partner := partners[partnerKey{sender: sender, request: requestKnownToReceiver(send)}]
	if partner == nil && !comm.Counted {
		// Messages do not overtake, so while one like this send is unmatched, so is the send.
		partner = partners[partnerKey{sender: sender, tag: send.Tag, bytes: send.Bytes}]
	}
	if partner == nil || isOfAnotherSend(partner, send) {
		return nil
	}
	return partner
}

// isOfAnotherSend catches a reused request address. The two sides were read at different times.
func isOfAnotherSend(partner, send *mpi.Operation) bool {
	bothNumbered := partner.Sequence.IsNumber() && send.Sequence.IsNumber()
	return partner.Kind == mpi.Message && bothNumbered && partner.Sequence != send.Sequence
}

// partnersIn indexes the operations of a receiver that a send can wait for.
func (j *Join) partnersIn(comm *Communicator) map[partnerKey]*mpi.Operation {
	if index, known := j.partners[comm]; known {
		return index
	}
	index := map[partnerKey]*mpi.Operation{}
	for _, queue := range [][]mpi.Operation{comm.Receives.Items, comm.Unexpected.Items} {
		for i := range queue {
			op := &queue[i]
			sender := op.Peer
			if op.Actual != nil {
				sender = op.Actual.Peer
			}
			switch {
			case op.SenderRequest != 0:
				index[partnerKey{sender: sender, request: op.SenderRequest}] = op
			case op.Kind == mpi.Message && !comm.Counted:
				index[partnerKey{sender: sender, tag: op.Tag, bytes: op.Bytes}] = op
			}
		}
	}
	j.partners[comm] = index
	return index
}

// Status is an operation's status, given what its peer shows too.
func (j *Join) Status(comm *Communicator, op *mpi.Operation) mpi.Status {
	if op.Kind != mpi.Send {
		return op.Status
	}
	if partner := j.Partner(comm, op); partner != nil && partner.Kind == mpi.Receive {
		return mpi.Matched
	}
	return op.Status
}
