package render

import (
	"io"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

type queuesJSON struct {
	jobJSON
	Groups    []groupJSON         `json:"groups"`
	Processes []queuesProcessJSON `json:"processes"`
}

type groupJSON struct {
	Members []mpi.Value `json:"members"`
}

type outcomeJSON struct {
	State  snapshot.Completeness `json:"state"`
	Reason *string               `json:"reason"`
}

type queuesProcessJSON struct {
	processJSON
	MPI *libraryJSON `json:"mpi"`
	outcomeJSON
	Communicators []communicatorJSON `json:"communicators"`
}

type libraryJSON struct {
	Implementation *string          `json:"implementation"`
	Version        *string          `json:"version"`
	Transport      *string          `json:"transport"`
	Phase          *mpi.Phase       `json:"phase"`
	ThreadLevel    *mpi.ThreadLevel `json:"thread_level"`
}

type communicatorJSON struct {
	Name        *string        `json:"name"`
	ID          string         `json:"id"`
	Size        int            `json:"size"`
	Rank        int            `json:"rank"`
	Group       int            `json:"group"`
	RemoteSize  *int           `json:"remote_size"`
	RemoteGroup *int           `json:"remote_group"`
	Sends       queueJSON      `json:"sends"`
	Receives    queueJSON      `json:"receives"`
	Unexpected  queueJSON      `json:"unexpected"`
	InFlight    []inFlightJSON `json:"in_flight"`
}

type queueJSON struct {
	outcomeJSON
	Items []itemJSON `json:"items"`
}

type inFlightJSON struct {
	Peer      mpi.Value `json:"peer"`
	PeerWorld mpi.Value `json:"peer_world"`
	Count     mpi.Value `json:"count"`
}

type envelopeJSON struct {
	Peer      mpi.Value `json:"peer"`
	PeerWorld mpi.Value `json:"peer_world"`
	Tag       mpi.Value `json:"tag"`
	Bytes     mpi.Value `json:"bytes"`
}

type itemJSON struct {
	Kind string `json:"kind"`
	envelopeJSON
	Status     string        `json:"status"`
	Count      mpi.Value     `json:"count"`
	Datatype   *string       `json:"datatype"`
	Buffer     *string       `json:"buffer"`
	Mode       *string       `json:"mode"`
	Awaited    *bool         `json:"awaited"`
	Persistent bool          `json:"persistent"`
	Freed      bool          `json:"freed"`
	Internal   bool          `json:"internal"`
	Actual     *envelopeJSON `json:"actual"`
	// Inferred names the keys whose values the library does not record.
	Inferred []string `json:"inferred"`
}

// QueuesJSON prints the message queues for a program.
func QueuesJSON(w io.Writer, s *snapshot.Snapshot, o Options) error {
	view := queuesView{Options: o, snapshot: s, join: s.Join(), groupNumbers: map[int]int{}}
	view.document = queuesJSON{newJobJSON(s), []groupJSON{}, []queuesProcessJSON{}}
	for _, p := range o.listed(s) {
		entry := queuesProcessJSON{processJSON: newProcessJSON(p), outcomeJSON: newOutcomeJSON(communicatorOutcome(p)), Communicators: []communicatorJSON{}}
		if p.MPI != nil {
			info := p.MPI.Info
			entry.MPI = &libraryJSON{orNull(info.Implementation), orNull(info.Version), orNull(info.Transport), orNull(info.Phase), orNull(info.ThreadLevel)}
		}
		for i := range p.Communicators() {
			entry.Communicators = append(entry.Communicators, view.communicator(&p.MPI.Communicators[i]))
		}
		view.document.Processes = append(view.document.Processes, entry)
	}
	return JSON(w, view.document)
}

// communicatorOutcome says whether a process's communicators are all known.
func communicatorOutcome(p *snapshot.Process) snapshot.Outcome {
	switch {
	case p.MPI != nil:
		return p.MPI.Outcome
	case p.State == snapshot.Exited:
		return snapshot.Outcome{State: snapshot.NotReadable, Reason: "the process has exited"}
	}
	return snapshot.Outcome{State: snapshot.Unsupported, Reason: "no MPI library was found in the process"}
}

func newOutcomeJSON(outcome snapshot.Outcome) outcomeJSON {
	return outcomeJSON{outcome.State, orNull(outcome.Reason)}
}

type queuesView struct {
	Options
	snapshot *snapshot.Snapshot
	join     *snapshot.Join
	document queuesJSON
	// groupNumbers are in order of first use, so that they do not depend on which rank was read first.
	groupNumbers map[int]int
}

func (v *queuesView) group(index int) int {
	if _, known := v.groupNumbers[index]; !known {
		group := groupJSON{[]mpi.Value{}}
		for _, rank := range v.snapshot.Groups[index].Members() {
			group.Members = append(group.Members, rank)
		}
		v.groupNumbers[index], v.document.Groups = len(v.document.Groups), append(v.document.Groups, group)
	}
	return v.groupNumbers[index]
}

func (v *queuesView) communicator(comm *snapshot.Communicator) communicatorJSON {
	entry := communicatorJSON{
		Name: orNull(comm.Name), ID: comm.ID, Size: v.snapshot.Groups[comm.Local].Size(), Rank: comm.Rank, Group: v.group(comm.Local),
		Sends: v.queue(comm, &comm.Sends), Receives: v.queue(comm, &comm.Receives), Unexpected: v.queue(comm, &comm.Unexpected),
	}
	if comm.Remote != snapshot.NoGroup {
		entry.RemoteSize, entry.RemoteGroup = new(v.snapshot.Groups[comm.Remote].Size()), new(v.group(comm.Remote))
	}
	if comm.Counted {
		entry.InFlight = []inFlightJSON{}
	}
	for _, inFlight := range v.join.InFlight(comm) {
		entry.InFlight = append(entry.InFlight, inFlightJSON(inFlight))
	}
	return entry
}

func (v *queuesView) queue(comm *snapshot.Communicator, queue *snapshot.Queue) queueJSON {
	entry := queueJSON{newOutcomeJSON(*queue.Outcome), []itemJSON{}}
	for i := range queue.Items {
		op := &queue.Items[i]
		if op.Internal && !v.Internal {
			continue
		}
		item := itemJSON{
			Kind: op.Kind.String(), envelopeJSON: envelopeJSON(op.Envelope), Status: v.join.Status(comm, op).String(), Count: op.Count,
			Datatype: orNull(op.Datatype), Mode: orNull(op.Mode.String()), Persistent: op.Persistent, Freed: op.Freed, Internal: op.Internal,
			Actual: (*envelopeJSON)(op.Actual), Inferred: []string{},
		}
		if op.Buffer != 0 {
			item.Buffer = new(op.Buffer.String())
		}
		if op.Awaited != 0 {
			item.Awaited = new(op.Awaited != mpi.No)
		}
		if op.Inferred {
			item.Inferred = append(item.Inferred, "peer", "peer_world", "tag")
		}
		if op.Inferred && op.Kind == mpi.Send && op.Bytes.IsNumber() {
			item.Inferred = append(item.Inferred, "bytes")
		}
		if op.Awaited == mpi.Inferred {
			item.Inferred = append(item.Inferred, "awaited")
		}
		entry.Items = append(entry.Items, item)
	}
	return entry
}
