package render

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// entry is one line of a rank's queues, before its peer is put into words.
type entry struct {
	queue, communicator string
	peer, peerWorld     mpi.Value
	tag, bytes, data    string
	status, buffer      string
	awaited             bool
	repeats             int
}

// queueSummary is a job's queues, with like ranks folded.
type queueSummary struct {
	rows            []row
	notes, problems []string
}

func queueHeader() []string {
	return []string{"RANKS", "QUEUE", "COMMUNICATOR", "PEER", "TAG", "BYTES", "DATA", "STATUS"}
}

// summarizeQueues starts with some sorted ranks.
func summarizeQueues(s *snapshot.Snapshot, o Options, first []int) (summary queueSummary) {
	var busy []*snapshot.Process
	var idle members
	var problems grouped[string, members]
	join, entries, hidden := s.Join(), map[*snapshot.Process][]entry{}, 0
	for _, process := range o.listed(s) {
		found, internal := entriesOf(join, process, o)
		whole := noteProblems(&problems, process)
		if hidden += internal; len(found) > 0 {
			busy, entries[process] = append(busy, process), found
		} else if whole {
			idle.add(process)
		}
	}
	later := func(p *snapshot.Process) int {
		if _, found := slices.BinarySearch(first, int(p.Rank)); found {
			return 0
		}
		return 1
	}
	if slices.SortStableFunc(busy, func(a, b *snapshot.Process) int { return later(a) - later(b) }); len(busy) > 0 {
		summary.rows = queueRows(busy, entries, o, func(e entry, _ *snapshot.Process) string { return exactPeer(e) })
		if size := s.Size(); len(summary.rows) > screenRows && !o.All {
			folded := queueRows(busy, entries, o, func(e entry, p *snapshot.Process) string { return relative(e.peerWorld, p.Rank, size) })
			if len(folded) < len(summary.rows) {
				summary.rows = folded
			}
		}
	}
	if len(idle) > 0 {
		summary.notes = append(summary.notes, "Nothing pending on "+idle.String()+".")
	}
	if hidden > 0 {
		summary.notes = append(summary.notes, "The library has "+count(hidden, "entry", "entries")+" of its own, for collectives: see `queues --internal`.")
	}
	for _, problem := range problems.keys[:min(len(problems.keys), screenRows)] {
		summary.problems = append(summary.problems, problems.values[problem].String()+" "+problem)
	}
	return summary
}

// QueuesText prints the message queues for a person.
func QueuesText(w io.Writer, s *snapshot.Snapshot, o Options) error {
	p, summary, header := newPage(w, o), summarizeQueues(s, o, nil), queueHeader()
	p.crashes(s)
	if p.line(bold, headline(s)); o.All {
		header = append(header, "BUFFER")
	}
	if len(summary.rows) > 0 {
		p.raw("")
		p.cutTable(o, header, summary.rows)
	}
	for _, note := range summary.notes {
		p.paragraph(plain, note)
	}
	for _, problem := range summary.problems {
		p.paragraph(yellow, problem)
	}
	if o.All {
		p.raw("")
		p.table([]string{"COMMUNICATOR", "ID", "MEMBERS"}, communicatorRows(s, o))
	}
	p.missing(s)
	return p.done()
}

// address matches what makes the same problem read differently on each rank.
var address = regexp.MustCompile(`( of the object)? at 0x[0-9a-f]+`)

// noteProblems reports whether all of a process's queues are complete.
func noteProblems(problems *grouped[string, members], process *snapshot.Process) bool {
	whole := true
	note := func(outcome snapshot.Outcome) {
		if outcome.State != snapshot.Complete {
			whole = false
			text := string(outcome.State) + ": " + strings.TrimPrefix(outcome.Reason, string(outcome.State)+": ")
			problems.at(address.ReplaceAllString(text, "")).add(process)
		}
	}
	note(communicatorOutcome(process))
	for i := range process.Communicators() {
		comm := &process.MPI.Communicators[i]
		note(*comm.Sends.Outcome)
		note(*comm.Receives.Outcome)
		note(*comm.Unexpected.Outcome)
	}
	return whole
}

func communicatorLabel(comm *snapshot.Communicator) string { return cmp.Or(comm.Name, "#"+comm.ID) }

func entriesOf(join *snapshot.Join, process *snapshot.Process, o Options) (entries []entry, hidden int) {
	add := func(e entry) {
		if last := len(entries) - 1; last >= 0 && !o.All {
			if e.repeats = entries[last].repeats; e == entries[last] {
				entries[last].repeats++
				return
			}
		}
		e.repeats = 1
		entries = append(entries, e)
	}
	for c := range process.Communicators() {
		comm := &process.MPI.Communicators[c]
		for _, queue := range []*snapshot.Queue{&comm.Sends, &comm.Receives, &comm.Unexpected} {
			if cap(entries)-len(entries) < len(queue.Items) {
				entries = slices.Grow(entries, max(len(queue.Items), len(entries)))
			}
			for i := range queue.Items {
				if op := &queue.Items[i]; op.Internal && !o.Internal {
					hidden++
				} else {
					add(newEntry(comm, op, join.Status(comm, op), o))
				}
			}
		}
		for _, inFlight := range join.InFlight(comm) {
			status := "sent, not yet taken in: " + inFlight.Count.String()
			add(entry{queue: "in flight", communicator: communicatorLabel(comm), peer: inFlight.Peer, peerWorld: inFlight.PeerWorld, status: status})
		}
	}
	return entries, hidden
}

func newEntry(comm *snapshot.Communicator, op *mpi.Operation, status mpi.Status, o Options) entry {
	e := entry{
		queue: op.Kind.String(), communicator: communicatorLabel(comm), peer: op.Peer, peerWorld: op.PeerWorld,
		tag: op.Tag.String(), bytes: op.Bytes.String(), awaited: op.Awaited == mpi.Yes || op.Awaited == mpi.Inferred,
	}
	switch op.Kind {
	case mpi.Message:
		e.queue = "unexpected"
	case mpi.Probe:
		e.bytes = ""
	}
	if op.Count.IsNumber() {
		e.data = fmt.Sprintf("%v x %s", op.Count, cmp.Or(op.Datatype, "(unnamed)"))
	}
	if o.All && op.Buffer != 0 {
		e.buffer = op.Buffer.String()
	}
	notes := []string{status.String()}
	if op.Actual != nil {
		notes[0] += fmt.Sprintf(" with tag %v from %v", op.Actual.Tag, op.Actual.PeerWorld)
	}
	for _, note := range []struct {
		applies bool
		text    string
	}{
		{op.Mode != 0 && op.Mode != mpi.Standard, op.Mode.String()}, {op.Persistent, "persistent"}, {op.Freed, "freed"}, {op.Internal, "internal"},
		{op.Awaited == mpi.Yes, "awaited"}, {op.Awaited == mpi.Inferred, "awaited (inferred)"},
	} {
		if note.applies {
			notes = append(notes, note.text)
		}
	}
	e.status = strings.Join(notes, ", ")
	return e
}

// cells leaves the ranks empty.
func (e entry) cells(peer string) []string {
	if e.repeats > 1 {
		e.status += fmt.Sprintf(" (%d times)", e.repeats)
	}
	return []string{"", e.queue, e.communicator, peer, orDash(e.tag), orDash(e.bytes), orDash(e.data), e.status, e.buffer}
}

func exactPeer(e entry) string {
	if e.peer != e.peerWorld {
		return fmt.Sprintf("%v (local %v)", e.peerWorld, e.peer)
	}
	return e.peerWorld.String()
}

// queueRows gives one block of rows to each set of ranks whose queues read the same.
func queueRows(busy []*snapshot.Process, entries map[*snapshot.Process][]entry, o Options, peer func(entry, *snapshot.Process) string) []row {
	type block struct {
		members
		rows []row
	}
	var blocks grouped[string, block]
	for _, process := range busy {
		var rows []row
		var key strings.Builder
		for _, e := range entries[process] {
			r := row{cells: e.cells(peer(e, process))}
			if e.awaited {
				r.style = bold
			}
			rows = append(rows, r)
			key.WriteString(strings.Join(r.cells, "\x00"))
		}
		b := blocks.at(key.String())
		b.add(process)
		b.rows = rows
	}
	var rows []row
	share := max(screenRows/len(blocks.keys), 4)
	total := 0
	for _, b := range blocks.values {
		total += len(b.rows)
	}
	for _, key := range blocks.keys {
		b := blocks.values[key]
		if total > screenRows && len(b.rows) > share && !o.All {
			b.rows = shorten(b.rows, share)
		}
		b.rows[0].cells[0] = b.String()
		rows = append(rows, b.rows...)
	}
	return rows
}

// shorten keeps the awaited rows of a long block before its first ones.
func shorten(rows []row, limit int) []row {
	room := limit - 1
	spare := room - len(slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.style != bold }))
	var kept []row
	for _, r := range rows {
		if r.style != bold {
			spare--
		}
		if len(kept) < room && (r.style == bold || spare >= 0) {
			kept = append(kept, r)
		}
	}
	return append(kept, row{faint, []string{"", "...", "", "", "", "", "", fmt.Sprintf("%d more: see --all", len(rows)-len(kept))}})
}

func communicatorRows(s *snapshot.Snapshot, o Options) []row {
	var seen grouped[snapshot.Key, row]
	membersOf := func(group int) string {
		var ranks []mpi.Value
		for _, rank := range s.Groups[group].Members() {
			ranks = append(ranks, rank)
		}
		return peerSet(ranks)
	}
	var selves members
	for _, process := range o.listed(s) {
		for i := range process.Communicators() {
			comm := &process.MPI.Communicators[i]
			if comm.Name == "MPI_COMM_SELF" {
				selves.add(process)
			} else if r := seen.at(comm.Key()); r.cells == nil {
				if r.cells = []string{communicatorLabel(comm), comm.ID, membersOf(comm.Local)}; comm.Remote != snapshot.NoGroup {
					r.cells[2] += " with " + membersOf(comm.Remote)
				}
			}
		}
	}
	var rows []row
	for _, key := range seen.keys {
		rows = append(rows, *seen.values[key])
	}
	if len(selves) > 0 {
		rows = append(rows, row{cells: []string{"MPI_COMM_SELF", "-", "each of " + selves.String()}})
	}
	return rows
}
