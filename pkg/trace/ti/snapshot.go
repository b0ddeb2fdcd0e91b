package ti

import (
	"errors"
	"io"
	"slices"

	"github.com/rankscope/rankscope/internal/base/rankset"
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
	if s.Size() == 0 {
		return nil, errors.New("the snapshot has no MPI ranks to replay")
	}
	p := &play{roles: make([]role, s.Size()), tags: map[tagKey]int{}, notes: map[string][]int{}}
	verdict := diagnose.Explain(s)
	for i := range verdict.Processes {
		if process := &verdict.Processes[i]; process.Rank.IsNumber() {
			p.cast(s, process)
		}
	}
	p.notes["not in the snapshot, and taken to supply what others wait for"] = s.MissingRanks()
	p.complete()
	var texts []string
	for text, ranks := range p.notes {
		if len(ranks) > 0 {
			texts = append(texts, rankset.Named("rank", rankset.Sorted(ranks))+": "+text)
		}
	}
	for _, text := range slices.Sorted(slices.Values(texts)) {
		report(trace.Problem{Severity: trace.Notice, Text: text})
	}
	return &replay{timeline: newTimeline(), play: p}, nil
}

// cast notes the waits of one rank: those of its deadlocked threads, or else of its blocked ones.
func (p *play) cast(s *snapshot.Snapshot, process *diagnose.Process) {
	rank := int(process.Rank)
	r := &p.roles[rank]
	ending := func(t diagnose.Thread) bool { return t.Call != nil && t.Call.Name == "MPI_Finalize" }
	if r.gone = process.State == snapshot.Exited || process.MPI != nil && process.MPI.Info.Phase == mpi.Finalized || slices.ContainsFunc(process.Threads, ending); r.gone {
		return
	}
	r.stuck = slices.ContainsFunc(process.Threads, func(t diagnose.Thread) bool { return t.State == diagnose.Deadlocked })
	for _, t := range process.Threads {
		if t.State == diagnose.Free || r.stuck && t.State != diagnose.Deadlocked {
			continue
		}
		if r.waitsFor == nil {
			r.waitsFor = t.WaitsFor
		}
		if t.Call == nil {
			continue
		}
		for c := range process.Communicators() {
			comm := &process.MPI.Communicators[c]
			if t.Collective && comm.Remote == snapshot.NoGroup && s.Groups[comm.Local].Size() == len(p.roles) && t.Call.Arguments != nil && t.Call.Arguments.Communicator == comm.ID {
				r.collective = t.Call.Name + " " + comm.ID
			}
			for _, op := range slices.Concat(comm.Sends.Items, comm.Receives.Items) {
				if op.Open() && !op.Internal && slices.Contains(t.Call.Awaits.Requests, op.Request) {
					p.await(rank, comm, &op)
				}
			}
		}
	}
}

func (p *play) await(rank int, comm *snapshot.Communicator, op *mpi.Operation) {
	r := &p.roles[rank]
	t := transfer{send: op.Kind == mpi.Send, peer: int(op.PeerWorld), bytes: int64(max(op.Bytes, 0))}
	switch {
	case op.Peer == mpi.Any && r.stuck:
		t.peer = anySource
	case op.PeerWorld < 0 || op.PeerWorld >= mpi.Value(len(p.roles)):
		return
	}
	if t.tag = int(op.Tag); comm.Name != "MPI_COMM_WORLD" || op.Tag < 0 || t.tag >= firstOwnTag {
		t.tag = p.tag(tagKey{comm.Key(), op.Tag})
		p.note(rank, "the format has no communicators, so each tag outside MPI_COMM_WORLD, and any-tag, has a new number")
	}
	r.waits = append(r.waits, t)
}

type replay struct {
	*timeline
	play *play
	rank int
}

func (r *replay) Read(e *trace.Event) error {
	for r.Ranks.Read(e) != nil {
		if r.rank == len(r.play.roles) {
			return io.EOF
		}
		for _, a := range r.play.roles[r.rank].actions() {
			a.rank = r.rank
			r.start(a)
			r.advance()
		}
		r.rank++
	}
	return nil
}
