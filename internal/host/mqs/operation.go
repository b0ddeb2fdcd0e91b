package mqs

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// none is the interface's number for any source, and for no process at all.
const none = -1

// The statuses, numbered as in the interface.
const (
	pending = iota
	matched
	complete
)

// Envelope is in the interface's numbers.
type Envelope struct{ LocalRank, GlobalRank, Tag, Length int64 }

// Operation is the content of an mqs_pending_operation.
type Operation struct {
	Status          int
	Desired, Actual Envelope
	TagWild, System bool
	Buffer          target.Address
	// Notes say what the other fields cannot.
	Notes []string
}

func number(value mpi.Value) int64 {
	if value.IsNumber() {
		return int64(value)
	}
	return none
}

func envelope(e mpi.Envelope) Envelope {
	return Envelope{number(e.Peer), number(e.PeerWorld), number(e.Tag), number(e.Bytes)}
}

func readQueue(operations iter.Seq2[mpi.Operation, error]) (q queue) {
	list, err := reader.Collect(operations)
	for _, op := range list {
		switch {
		case op.Status == mpi.Inactive:
		// The interface would make a wildcard of these.
		case op.Kind != mpi.Send && (op.Peer == mpi.Unknown || op.Tag == mpi.Unknown):
			err = cmp.Or(err, errors.New("the library does not keep the source or the tag of every entry"))
		default:
			q.operations = append(q.operations, describe(op))
		}
	}
	q.end = cmp.Or(err, ErrEndOfList)
	return q
}

func describe(op mpi.Operation) Operation {
	o := Operation{
		Status:  map[mpi.Status]int{mpi.Pending: pending, mpi.OutOfOrder: pending, mpi.Matched: matched, mpi.Complete: complete, mpi.Cancelled: complete}[op.Status],
		Desired: envelope(op.Envelope), TagWild: !op.Tag.IsNumber(), System: op.Internal || op.Kind == mpi.Message, Buffer: op.Buffer,
	}
	switch {
	case op.Actual != nil:
		o.Actual = envelope(*op.Actual)
	case op.Kind == mpi.Send || op.Kind == mpi.Message:
		o.Actual = o.Desired
	default:
		o.Actual = Envelope{none, none, none, none}
	}
	o.Notes = notes(op)
	return o
}

// notes gives at most the five lines that the interface has room for.
func notes(op mpi.Operation) []string {
	lines := []string{strings.Join(strings.Fields(fmt.Sprint(op.Status, op.Mode, op.Kind)), " ")}
	if op.Count.IsNumber() {
		lines = append(lines, fmt.Sprintf("%v x %s", op.Count, cmp.Or(op.Datatype, "unnamed datatype")))
	}
	var traits, unknown []string
	add := func(list *[]string, applies bool, text string) {
		if applies {
			*list = append(*list, text)
		}
	}
	add(&traits, op.Internal, "the library's own")
	add(&traits, op.Persistent, "persistent")
	add(&traits, op.Freed, "freed")
	add(&traits, op.Awaited == mpi.Yes, "awaited")
	add(&unknown, op.Peer == mpi.Unknown, "peer")
	add(&unknown, op.Peer != mpi.Unknown && op.PeerWorld == mpi.Unknown, "world rank")
	add(&unknown, op.Tag == mpi.Unknown, "tag")
	add(&unknown, op.Bytes == mpi.Unknown && op.Kind != mpi.Probe, "length")
	add(&lines, len(traits) > 0, strings.Join(traits, ", "))
	add(&lines, len(unknown) > 0, "not known: "+strings.Join(unknown, ", "))
	return lines
}
