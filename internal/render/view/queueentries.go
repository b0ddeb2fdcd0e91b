package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// The columns of a table of queues.
const (
	RanksColumn = iota
	QueueColumn
	CommunicatorColumn
	PeerColumn
	TagColumn
	BytesColumn
	DataColumn
	StatusColumn
	// BufferColumn is empty unless [Options.All] is set.
	BufferColumn
)

// QueueHeader names the columns before [BufferColumn].
func QueueHeader() []string {
	return []string{"RANKS", "QUEUE", "COMMUNICATOR", "PEER", "TAG", "BYTES", "DATA", "STATUS"}
}

// QueueEntry is one line of a rank's queues. Its peer is still a number, since folding decides how to word it.
type QueueEntry struct {
	// Peer is a rank in the communicator, and PeerWorld the same in MPI_COMM_WORLD.
	Peer, PeerWorld     mpi.Value
	queue, communicator string
	tag, bytes, data    string
	status, buffer      string
	awaited             bool
	// repeats counts the further operations that follow and read the same.
	repeats int
}

// Cells gives the entry's row, with [RanksColumn] left empty.
func (e *QueueEntry) Cells(peer string) []string {
	status := e.status
	if e.repeats > 0 {
		status += fmt.Sprintf(" (%d times)", e.repeats+1)
	}
	return []string{
		QueueColumn:        e.queue,
		CommunicatorColumn: e.communicator,
		PeerColumn:         peer,
		TagColumn:          OrDash(e.tag),
		BytesColumn:        OrDash(e.bytes),
		DataColumn:         OrDash(e.data),
		StatusColumn:       status,
		BufferColumn:       e.buffer,
	}
}

// sameAs compares all but the repeats.
func (e *QueueEntry) sameAs(other QueueEntry) bool {
	other.repeats = e.repeats
	return *e == other
}

// QueueEntries lists a process's operations and the messages in flight to it.
// It also counts the library's own operations that it leaves out.
func QueueEntries(join *snapshot.Join, process *snapshot.Process, o Options) (entries []QueueEntry, hidden int) {
	list := entryList{join: join, options: o}
	communicators := process.Communicators()
	for i := range communicators {
		comm := &communicators[i]
		for _, queue := range queuesOf(comm) {
			list.addQueue(comm, queue)
		}
		list.addInFlight(comm)
	}
	return list.entries, list.hidden
}

func queuesOf(comm *snapshot.Communicator) [3]*snapshot.Queue {
	return [3]*snapshot.Queue{&comm.Sends, &comm.Receives, &comm.Unexpected}
}

type entryList struct {
	join    *snapshot.Join
	options Options
	entries []QueueEntry
	hidden  int
}

func (l *entryList) addQueue(comm *snapshot.Communicator, queue *snapshot.Queue) {
	// Room is made once for a queue and not for each entry, which counts with a million ranks.
	if cap(l.entries)-len(l.entries) < len(queue.Items) {
		l.entries = slices.Grow(l.entries, max(len(queue.Items), len(l.entries)))
	}
	for i := range queue.Items {
		op := &queue.Items[i]
		if op.Internal && !l.options.Internal {
			l.hidden++
			continue
		}
		l.add(l.entryOf(comm, op))
	}
}

func (l *entryList) addInFlight(comm *snapshot.Communicator) {
	for _, inFlight := range l.join.InFlight(comm) {
		l.add(QueueEntry{
			Peer:         inFlight.Peer,
			PeerWorld:    inFlight.PeerWorld,
			queue:        "in flight",
			communicator: communicatorLabel(comm),
			status:       "sent, not yet taken in: " + inFlight.Count.String(),
		})
	}
}

// add folds an entry into the one before it, if they read the same.
func (l *entryList) add(entry QueueEntry) {
	if len(l.entries) > 0 && !l.options.All {
		last := &l.entries[len(l.entries)-1]
		if last.sameAs(entry) {
			last.repeats++
			return
		}
	}
	l.entries = append(l.entries, entry)
}

func (l *entryList) entryOf(comm *snapshot.Communicator, op *mpi.Operation) QueueEntry {
	entry := QueueEntry{
		Peer:         op.Peer,
		PeerWorld:    op.PeerWorld,
		queue:        op.Kind.String(),
		communicator: communicatorLabel(comm),
		tag:          op.Tag.String(),
		status:       statusText(op, l.join.Status(comm, op)),
		awaited:      op.Awaited == mpi.Yes || op.Awaited == mpi.Inferred,
	}
	if op.Kind == mpi.Message {
		entry.queue = "unexpected"
	}
	if op.Kind != mpi.Probe {
		entry.bytes = op.Bytes.String()
	}
	if op.Count.IsNumber() {
		entry.data = op.Count.String() + " x " + cmp.Or(op.Datatype, "(unnamed)")
	}
	if l.options.All && op.Buffer != 0 {
		entry.buffer = op.Buffer.String()
	}
	return entry
}

// statusText gives "pending, synchronous, awaited".
func statusText(op *mpi.Operation, status mpi.Status) string {
	text := status.String()
	if op.Actual != nil {
		text += fmt.Sprintf(" with tag %v from %s", op.Actual.Tag, RankText(op.Actual.PeerWorld))
	}
	notes := []string{text}
	if op.Mode != 0 && op.Mode != mpi.Standard {
		notes = append(notes, op.Mode.String())
	}
	if op.Persistent {
		notes = append(notes, "persistent")
	}
	if op.Freed {
		notes = append(notes, "freed")
	}
	if op.Internal {
		notes = append(notes, "internal")
	}
	if op.Awaited == mpi.Yes {
		notes = append(notes, "awaited")
	}
	if op.Awaited == mpi.Inferred {
		notes = append(notes, "awaited (inferred)")
	}
	return strings.Join(notes, ", ")
}
