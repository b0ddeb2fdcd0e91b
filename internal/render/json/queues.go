package json

import (
	"io"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

type queuesDocument struct {
	jobKeys
	Groups    []group         `json:"groups"`
	Processes []queuesProcess `json:"processes"`
}

type group struct {
	Members []mpi.Value `json:"members"`
	Places  []rankKeys  `json:"places,omitzero"`
}

type queuesProcess struct {
	processKeys
	MPI *library `json:"mpi"`
	outcomeKeys
	Communicators []communicator `json:"communicators"`
}

type library struct {
	Implementation *string          `json:"implementation"`
	Version        *string          `json:"version"`
	Transport      *string          `json:"transport"`
	Phase          *mpi.Phase       `json:"phase"`
	ThreadLevel    *mpi.ThreadLevel `json:"thread_level"`
}

type communicator struct {
	Name        *string `json:"name"`
	ID          string  `json:"id"`
	Size        int     `json:"size"`
	Rank        int     `json:"rank"`
	Group       int     `json:"group"`
	RemoteSize  *int    `json:"remote_size"`
	RemoteGroup *int    `json:"remote_group"`
	Sends       queue   `json:"sends"`
	Receives    queue   `json:"receives"`
	Unexpected  queue   `json:"unexpected"`
	// InFlight is null if the library does not count messages.
	InFlight []inFlight `json:"in_flight"`
}

type queue struct {
	outcomeKeys
	Items []operation `json:"items"`
}

type peerKeys struct {
	Peer      mpi.Value `json:"peer"`
	PeerWorld mpi.Value `json:"peer_world"`
	PeerPlace *rankKeys `json:"peer_place,omitzero"`
}

func (v viewpoint) peerKeys(peer, united mpi.Value) peerKeys {
	return peerKeys{Peer: peer, PeerWorld: v.rank(united), PeerPlace: placeOf(united)}
}

func (v viewpoint) envelope(e *mpi.Envelope) envelopeKeys {
	return envelopeKeys{peerKeys: v.peerKeys(e.Peer, e.PeerWorld), Tag: e.Tag, Bytes: e.Bytes}
}

type inFlight struct {
	peerKeys
	Count mpi.Value `json:"count"`
}

type envelopeKeys struct {
	peerKeys
	Tag   mpi.Value `json:"tag"`
	Bytes mpi.Value `json:"bytes"`
}

type operation struct {
	Kind string `json:"kind"`
	envelopeKeys
	Status     string        `json:"status"`
	Count      mpi.Value     `json:"count"`
	Datatype   *string       `json:"datatype"`
	Buffer     *string       `json:"buffer"`
	Mode       *string       `json:"mode"`
	Awaited    *bool         `json:"awaited"`
	Persistent bool          `json:"persistent"`
	Freed      bool          `json:"freed"`
	Internal   bool          `json:"internal"`
	Actual     *envelopeKeys `json:"actual"`
	// Inferred names the keys whose values the library does not record.
	Inferred []string `json:"inferred"`
}

// Queues prints the communicators and message queues of every process.
func Queues(w io.Writer, s *snapshot.Snapshot, o view.Options) error {
	s = s.United()
	builder := queuesBuilder{snapshot: s, join: s.Join(), options: o, groupNumbers: map[groupInWorld]int{}}
	processes := []queuesProcess{}
	for _, process := range o.Listed(s) {
		processes = append(processes, builder.process(process))
	}
	return Write(w, queuesDocument{jobKeys: newJobKeys(s), Groups: orEmpty(builder.groups), Processes: processes})
}

// queuesBuilder converts processes, and collects the groups that they refer to.
type queuesBuilder struct {
	snapshot *snapshot.Snapshot
	join     *snapshot.Join
	options  view.Options
	// groups are in order of first use, so that their numbers do not depend on which rank was read first.
	groups []group
	// groupNumbers translates an index of the snapshot's groups to one of these.
	groupNumbers map[groupInWorld]int
	// holder is the process that is being converted.
	holder viewpoint
}

// groupInWorld is a group as the processes of one world know it.
type groupInWorld struct{ index, world int }

func (b *queuesBuilder) process(process *snapshot.Process) queuesProcess {
	b.holder = viewpoint(process.Rank)
	object := queuesProcess{
		processKeys:   newProcessKeys(process),
		outcomeKeys:   newOutcomeKeys(view.CommunicatorOutcome(process)),
		Communicators: convertAll(process.Communicators(), b.communicator),
	}
	if process.MPI != nil {
		object.MPI = newLibrary(&process.MPI.Info)
	}
	return object
}

func newLibrary(info *mpi.Info) *library {
	return &library{
		Implementation: orNull(info.Implementation),
		Version:        orNull(info.Version),
		Transport:      orNull(info.Transport),
		Phase:          orNull(info.Phase),
		ThreadLevel:    orNull(info.ThreadLevel),
	}
}

func (b *queuesBuilder) groupNumber(index int) int {
	key := groupInWorld{index: index, world: b.holder.world()}
	number, known := b.groupNumbers[key]
	if !known {
		number = len(b.groups)
		b.groupNumbers[key] = number
		members := view.WorldRanks(&b.snapshot.Groups[index])
		b.groups = append(b.groups, group{Members: b.holder.ranks(members), Places: b.holder.places(members)})
	}
	return number
}

func (b *queuesBuilder) communicator(comm *snapshot.Communicator) communicator {
	object := communicator{
		Name:       orNull(comm.Name),
		ID:         comm.ID,
		Size:       b.snapshot.Groups[comm.Local].Size(),
		Rank:       comm.Rank,
		Group:      b.groupNumber(comm.Local),
		Sends:      b.queue(comm, &comm.Sends),
		Receives:   b.queue(comm, &comm.Receives),
		Unexpected: b.queue(comm, &comm.Unexpected),
	}
	if comm.Remote != snapshot.NoGroup {
		object.RemoteSize = new(b.snapshot.Groups[comm.Remote].Size())
		object.RemoteGroup = new(b.groupNumber(comm.Remote))
	}
	if comm.Counted {
		object.InFlight = []inFlight{}
	}
	for _, messages := range b.join.InFlight(comm) {
		peer := b.holder.peerKeys(messages.Peer, messages.PeerWorld)
		object.InFlight = append(object.InFlight, inFlight{peerKeys: peer, Count: messages.Count})
	}
	return object
}

func (b *queuesBuilder) queue(comm *snapshot.Communicator, q *snapshot.Queue) queue {
	object := queue{outcomeKeys: newOutcomeKeys(*q.Outcome), Items: []operation{}}
	for i := range q.Items {
		op := &q.Items[i]
		if !op.Internal || b.options.Internal {
			object.Items = append(object.Items, b.holder.operation(op, b.join.Status(comm, op)))
		}
	}
	return object
}

func (v viewpoint) operation(op *mpi.Operation, status mpi.Status) operation {
	object := operation{
		Kind:         op.Kind.String(),
		envelopeKeys: v.envelope(&op.Envelope),
		Status:       status.String(),
		Count:        op.Count,
		Datatype:     orNull(op.Datatype),
		Buffer:       hexOrNull(op.Buffer),
		Mode:         orNull(op.Mode.String()),
		Persistent:   op.Persistent,
		Freed:        op.Freed,
		Internal:     op.Internal,
		Inferred:     inferredKeys(op),
	}
	if op.Actual != nil {
		object.Actual = new(v.envelope(op.Actual))
	}
	if op.Awaited != 0 {
		object.Awaited = new(op.Awaited != mpi.No)
	}
	return object
}

func inferredKeys(op *mpi.Operation) []string {
	keys := []string{}
	if op.Inferred {
		keys = append(keys, "peer", "peer_world", "tag")
		if op.Kind == mpi.Send && op.Bytes.IsNumber() {
			keys = append(keys, "bytes")
		}
	}
	if op.Awaited == mpi.Inferred {
		keys = append(keys, "awaited")
	}
	return keys
}
