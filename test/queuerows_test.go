package test

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// Tests compare queues as rows of words. These are the columns of a row in [full].
const (
	rankColumn = iota
	queueColumn
	communicatorColumn
	peerColumn
	worldPeerColumn
	tagColumn
	bytesColumn
	countColumn
	datatypeColumn
	modeColumn
	statusColumn
	bufferColumn
)

type namedQueue struct {
	name string
	queue
}

func (c communicator) queues() []namedQueue {
	return []namedQueue{{"sends", c.Sends}, {"receives", c.Receives}, {"unexpected", c.Unexpected}}
}

// rows gives "RANK QUEUE COMMUNICATOR " and a description for every entry, and a
// row for every queue that is not complete.
func (d queuesDocument) rows(describe func(item) string) []string {
	var rows []string
	for _, p := range d.Processes {
		for _, comm := range p.Communicators {
			rows = append(rows, comm.rows(p.Rank.String(), describe)...)
		}
	}
	return rows
}

func (c communicator) rows(rank string, describe func(item) string) []string {
	var rows []string
	for _, q := range c.queues() {
		prefix := fmt.Sprintf("%s %s %s ", rank, q.name, c.Name)
		if q.State != "complete" {
			rows = append(rows, prefix+q.State)
		}
		for _, entry := range q.Items {
			rows = append(rows, prefix+describe(entry))
		}
	}
	for _, inFlight := range c.InFlight {
		rows = append(rows, fmt.Sprintf("%s in-flight %s %d from %d", rank, c.Name, inFlight.Count, inFlight.PeerWorld))
	}
	return rows
}

// brief describes an entry by its world peer, tag and size.
func brief(i item) string {
	text := fmt.Sprintf("%v %v %v", i.PeerWorld, i.Tag, i.Bytes)
	switch {
	case i.Awaited == nil:
		return text + " maybe-awaited"
	case *i.Awaited:
		return text + " awaited"
	default:
		return text
	}
}

// full describes an entry as random_queues.c does.
func full(i item) string {
	dash := func(text string) string { return cmp.Or(strings.TrimPrefix(text, "?"), "-") }
	return fmt.Sprintf("%v %v %v %v %s %s %s %s %s", i.Peer, i.PeerWorld, i.Tag, i.Bytes,
		dash(i.Count.String()), dash(i.Datatype), dash(i.Mode), i.Status, dash(i.Buffer))
}

// expectRows runs `queues` once.
func expectRows(t *testing.T, want []string, describe func(item) string, args ...string) queuesDocument {
	t.Helper()
	document, _ := ask[queuesDocument](t, append([]string{"queues"}, args...)...)
	must(t, differ(want, document.rows(describe)))
	return document
}

// expectRowsAtRest waits until a job has reached its hang, and runs `queues` once.
func expectRowsAtRest(t *testing.T, want []string, describe func(item) string, job *testjob.Job) queuesDocument {
	t.Helper()
	job.AwaitRest()
	return expectRows(t, want, describe, job.Target())
}

// knownQueues is the table of testdata/hangs/README.md for queuesSource, with the blocking receives.
func knownQueues() []string {
	return []string{
		"0 sends MPI_COMM_WORLD 1 21 1048576",
		"0 receives MPI_COMM_WORLD 1 11 12",
		"0 receives MPI_COMM_WORLD 1 30 4 awaited",
		"0 receives reversed 2 12 16",
		"0 receives reversed any any 4",
		"1 receives MPI_COMM_WORLD 2 30 4 awaited",
		"1 unexpected MPI_COMM_WORLD 0 21 1048576",
		"1 unexpected MPI_COMM_WORLD 2 22 20",
		"2 receives MPI_COMM_WORLD 0 30 4 awaited",
	}
}

// inOrder keeps only the order that MPI gives: of receives within a communicator,
// and of messages between each pair.
func inOrder(rows []string) []string {
	sorted := slices.Clone(rows)
	slices.SortStableFunc(sorted, func(a, b string) int { return strings.Compare(orderedList(a), orderedList(b)) })
	return sorted
}

// orderedList names the list within which a row's place matters.
func orderedList(row string) string {
	cells := strings.Fields(row)
	switch {
	case len(cells) <= statusColumn:
		return row
	case cells[queueColumn] != "receives":
		return strings.Join(cells[:peerColumn+1], " ")
	case cells[statusColumn] == "inactive":
		return row
	default:
		return strings.Join(cells[:peerColumn], " ")
	}
}

// postedRows gives what random_queues.c says that it has left.
func postedRows(t *testing.T, job *testjob.Job) []string {
	var rows []string
	for rank := range job.PIDs {
		posted := readFile(t, filepath.Join(job.Dir, "posted."+strconv.Itoa(rank)))
		rows = append(rows, strings.Split(strings.TrimSpace(posted), "\n")...)
	}
	return inOrder(rows)
}
