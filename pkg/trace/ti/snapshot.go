package ti

import (
	"errors"
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/trace"
)

// FromSnapshot gives actions whose replay blocks the ranks that are deadlocked, and no others.
//
// Each rank makes the transfers that it waits for. The snapshot does not show what it
// would do next, so it is taken to supply what others want of it: before its own wait if
// theirs can still be released, and after it if not. What the format cannot carry is reported.
func FromSnapshot(s *snapshot.Snapshot, report trace.Report) (trace.Reader, error) {
	if s.Worlds() != nil {
		return nil, errors.New("the job has several worlds, and a replay can have only one")
	}
	if s.Size() == 0 {
		return nil, errors.New("the snapshot has no MPI ranks to replay")
	}
	plan := newReplayPlan(s.Size())
	diagnosis := diagnose.Explain(s)
	for i := range diagnosis.Processes {
		process := &diagnosis.Processes[i]
		if process.Rank.IsNumber() {
			plan.addRank(s, process)
		}
	}
	for _, rank := range s.MissingRanks() {
		plan.addCaveat(rank, caveatMissing)
	}
	plan.complete()
	for _, text := range plan.caveatTexts() {
		report(trace.Problem{Severity: trace.Notice, Text: text})
	}
	return &replayReader{timeline: newTimeline(), plan: plan}, nil
}

// addRank notes the waits of one rank: those of its deadlocked threads, or else of its blocked ones.
func (p *replayPlan) addRank(s *snapshot.Snapshot, process *diagnose.Process) {
	r := &p.ranks[process.Rank]
	r.finished = hasFinished(process)
	if r.finished {
		return
	}
	r.deadlocked = slices.ContainsFunc(process.Threads, isDeadlocked)
	for _, thread := range process.Threads {
		if thread.State == diagnose.Free || r.deadlocked && !isDeadlocked(thread) {
			continue
		}
		if r.waitsFor == nil {
			r.waitsFor = thread.WaitsFor
		}
		if thread.Call != nil {
			p.addCall(s, process, &thread)
		}
	}
}

func isDeadlocked(thread diagnose.Thread) bool { return thread.State == diagnose.Deadlocked }

func hasFinished(process *diagnose.Process) bool {
	inFinalize := func(thread diagnose.Thread) bool {
		return thread.Call != nil && calls.Lookup(thread.Call.Name).Class == calls.Finalize
	}
	finalized := process.MPI != nil && process.MPI.Info.Phase == mpi.Finalized
	return process.State == snapshot.Exited || finalized || slices.ContainsFunc(process.Threads, inFinalize)
}

// addCall notes the collective and the transfers that a thread's MPI call waits for.
func (p *replayPlan) addCall(s *snapshot.Snapshot, process *diagnose.Process, thread *diagnose.Thread) {
	rank := int(process.Rank)
	call := thread.Call
	for i := range process.Communicators() {
		comm := &process.MPI.Communicators[i]
		calledOnComm := call.Arguments != nil && call.Arguments.Communicator == comm.ID
		if thread.Collective && calledOnComm && p.spansAllRanks(s, comm) {
			p.ranks[rank].collective = calls.Plain(call.Name) + " " + comm.ID
		}
		for _, op := range slices.Concat(comm.Sends.Items, comm.Receives.Items) {
			if op.Open() && !op.Internal && slices.Contains(call.Awaits.Requests, op.Request) {
				p.addWait(rank, comm, &op)
			}
		}
	}
}

func (p *replayPlan) spansAllRanks(s *snapshot.Snapshot, comm *snapshot.Communicator) bool {
	return comm.Remote == snapshot.NoGroup && s.Groups[comm.Local].Size() == len(p.ranks)
}

func (p *replayPlan) addWait(rank int, comm *snapshot.Communicator, op *mpi.Operation) {
	r := &p.ranks[rank]
	wait := transfer{
		isSend: op.Kind == mpi.Send,
		peer:   int(op.PeerWorld),
		tag:    int(op.Tag),
		bytes:  int64(max(op.Bytes, 0)),
	}
	switch {
	case op.Peer == mpi.Any && r.deadlocked:
		wait.peer = anySource
	case !p.hasRank(op.PeerWorld):
		return
	}
	keepsTag := comm.Name == "MPI_COMM_WORLD" && op.Tag >= 0 && wait.tag < standInTag
	if !keepsTag {
		wait.tag = p.newTag(tagKey{comm: comm.Key(), tag: op.Tag})
		p.addCaveat(rank, caveatNewTag)
	}
	r.waits = append(r.waits, wait)
}
