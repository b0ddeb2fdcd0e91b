package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// inferredWait is what a call waits for, by its arguments.
type inferredWait struct {
	transfers []transfer
	// isSure says that no argument can have changed since the call, and that all transfers are its own.
	isSure       bool
	countsRounds bool
}

// transfer is an [mpi.Transfer] in the terms of the whole job.
type transfer struct {
	mpi.Transfer
	// comm is nil if its members are not known.
	comm *snapshot.Communicator
	// peerWorld is a world rank, Any or Unknown.
	peerWorld mpi.Value
}

func (x transfer) isCollective() bool { return x.Kind == 0 }

// mayShareCommunicator reports whether two transfers are not known to be on different ones.
func (x transfer) mayShareCommunicator(other transfer) bool {
	if x.comm != nil && other.comm != nil {
		return x.comm.Key() == other.comm.Key()
	}
	return x.OnWorld == 0 || other.OnWorld == 0 || x.OnWorld == other.OnWorld
}

func (x transfer) mayShareTag(other transfer) bool {
	return !x.Tag.IsNumber() || !other.Tag.IsNumber() || x.Tag == other.Tag
}

func (x transfer) mayBeWith(rank mpi.Value) bool {
	return !x.peerWorld.IsNumber() || x.peerWorld == rank
}

// hasUnreadQueues reports whether the library hides some of a process's receives, or all.
func (p *process) hasUnreadQueues() bool {
	if p.MPI == nil {
		return false
	}
	comms := p.Communicators()
	if len(comms) == 0 {
		return p.MPI.State != snapshot.Complete
	}
	return comms[0].Receives.State == snapshot.Partial || comms[0].Receives.State == snapshot.Unsupported
}

// isJudgedByArguments reports whether nothing but its call tells what a thread waits for.
func (t *thread) isJudgedByArguments() bool {
	comm := t.communicator()
	switch {
	case t.Call.OwnTransport != "", t.Call.Awaits.Others > t.Call.Awaits.Remote, comm != nil && comm.Window != nil:
		return false
	case t.Call.Inferred != nil:
		return true
	default:
		// Unless its lists are damaged, the snapshot is of an older release.
		showsNothing := comm == nil && t.Call.State == mpi.CallUnknown
		comms := t.process.Communicators()
		isDamaged := len(comms) > 0 && comms[0].Receives.State == snapshot.Partial
		return showsNothing && !isDamaged && t.process.hasUnreadQueues() && t.innerCall().AwaitsOthers()
	}
}

func (j *job) inferWait(t *thread) *inferredWait {
	inference := t.Call.Inferred
	if inference == nil {
		return &inferredWait{}
	}
	wait := &inferredWait{
		isSure:       t.innerCall().Class != calls.Wait && !inference.Reread,
		countsRounds: inference.CountsRounds,
	}
	for _, found := range inference.Transfers {
		wait.transfers = append(wait.transfers, j.placeTransfer(t.process, found))
	}
	if _, isCollective := wait.soleCollective(); isCollective && t.communicator() != nil {
		// The library has kept what the caller may have lost.
		wait.transfers[0].comm = t.communicator()
		wait.isSure = true
	}
	if listed := t.listedTransfers(); len(listed) > 0 && !wait.knowsAllPeers() {
		wait.transfers = listed
		wait.isSure = false
	}
	return wait
}

func (j *job) placeTransfer(p *process, found mpi.Transfer) transfer {
	placed := transfer{Transfer: found, peerWorld: mpi.Unknown}
	comms := p.Communicators()
	listed := slices.IndexFunc(comms, func(comm snapshot.Communicator) bool { return comm.ID == found.Communicator })
	switch {
	case listed >= 0:
		placed.comm = &comms[listed]
	case found.OnWorld == mpi.Yes:
		placed.comm = &j.worldOf(p).unread
	}
	switch {
	case found.Peer == mpi.Any:
		placed.peerWorld = mpi.Any
	case placed.comm != nil:
		placed.peerWorld = j.peersOf(placed.comm).WorldRank(found.Peer)
	}
	return placed
}

// listedTransfers is for a library that keeps the peers of the awaited requests, though not all of its queues.
func (t *thread) listedTransfers() []transfer {
	var listed []transfer
	for _, request := range t.Call.Awaits.Requests {
		op, found := t.process.requests.findOperation(t.process.sample(), request)
		if !found || op.Internal || op.PeerWorld == mpi.Unknown {
			return nil
		}
		kind := mpi.Receive
		if op.Kind == mpi.Send {
			kind = mpi.Send
		}
		known := mpi.Transfer{Call: calls.Plain(t.Call.Inner), Kind: kind, Peer: op.Peer, Tag: op.Tag}
		listed = append(listed, transfer{Transfer: known, comm: op.comm, peerWorld: op.PeerWorld})
	}
	return listed
}

// knowsAllPeers reports whether the arguments say whom the call waits for, be that any member of a communicator.
func (w *inferredWait) knowsAllPeers() bool {
	isVague := func(x transfer) bool { return x.comm == nil || !x.isCollective() && x.peerWorld == mpi.Unknown }
	return len(w.transfers) > 0 && !slices.ContainsFunc(w.transfers, isVague)
}

// soleCollective gives false unless the wait is for one collective and nothing else.
func (w *inferredWait) soleCollective() (transfer, bool) {
	if len(w.transfers) != 1 || !w.transfers[0].isCollective() {
		return transfer{}, false
	}
	return w.transfers[0], true
}

// ownMessages lists the messages of a thread's own blocking call, of one kind.
func (t *thread) ownMessages(kind mpi.Kind) []transfer {
	if t.inferred == nil || t.innerCall().Class == calls.Wait {
		return nil
	}
	var messages []transfer
	for _, x := range t.inferred.transfers {
		if x.Kind == kind {
			messages = append(messages, x)
		}
	}
	return messages
}

// root is the one that a thread names in its collective, or Unknown.
func (t *thread) root() mpi.Value {
	if t.Call.Arguments != nil {
		return t.Call.Arguments.Root
	}
	if t.inferred == nil || !t.inferred.isSure {
		return mpi.Unknown
	}
	own, found := t.inferred.soleCollective()
	if !found {
		return mpi.Unknown
	}
	return own.Peer
}

// mayCopyUnseen reports whether a thread's call may be at work on a message. A library packs and copies with code of
// its own, which looks like its loop that waits.
//
// Evidence against it: the messages are short, or the collective lacks a member, or the process has touched no new
// memory, and has had the time to fill all that it has.
func (t *thread) mayCopyUnseen() bool {
	const (
		// A library's own buffers take some of that much, and the first passes give the time for the rest.
		smallProcess   = 64 << 20
		bytesPerSecond = 100 << 20
		newPages       = 256 << 10
	)
	transfers := t.inferred.transfers
	allAreShort := len(transfers) > 0 && !slices.ContainsFunc(transfers, func(x transfer) bool { return !x.Short })
	c := t.collective
	cannotHaveBegun := c != nil && (!c.absenceIsGuess || len(c.waiting) == 1 && c.call.Synchronizes())
	unchanged := t.unchangedPasses()
	wasMeasured := unchanged > 0 && t.Call.Inferred != nil
	if allAreShort || cannotHaveBegun || !wasMeasured || !t.process.hasUnreadQueues() {
		return false
	}
	was := threadIn(t.process.earlier[len(t.process.earlier)-unchanged], t.ID)
	resident := t.Call.Inferred.Resident
	hasGrown := was.Call.Inferred != nil && resident-was.Call.Inferred.Resident > newPages
	couldFill := smallProcess + int64((t.CPUTime-was.CPUTime).Seconds()*bytesPerSecond)
	return hasGrown || resident > couldFill
}
