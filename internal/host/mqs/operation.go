package mqs

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// none is the interface's number for any source, and for no process at all.
const none = -1

// Status says how far an operation has come, numbered as in the interface.
type Status int

// The statuses.
const (
	Pending Status = iota
	Matched
	Complete
)

// Envelope is an [mpi.Envelope] in the interface's numbers.
type Envelope struct {
	LocalRank  int64
	GlobalRank int64
	Tag        int64
	Length     int64
}

// Operation is the content of an mqs_pending_operation.
type Operation struct {
	Status Status
	// Desired is what the call asked for, and Actual is the message itself.
	Desired Envelope
	Actual  Envelope
	TagWild bool
	// SystemBuffer says that the data lies with the library, and not with the application.
	SystemBuffer bool
	Buffer       target.Address
	// Notes say what the other fields cannot. The interface has room for five lines.
	Notes []string
}

func convertOperation(op mpi.Operation) Operation {
	return Operation{
		Status:       convertStatus(op.Status),
		Desired:      convertEnvelope(op.Envelope),
		Actual:       actualEnvelope(op),
		TagWild:      !op.Tag.IsNumber(),
		SystemBuffer: op.Internal || op.Kind == mpi.Message,
		Buffer:       op.Buffer,
		Notes:        notes(op),
	}
}

func convertStatus(status mpi.Status) Status {
	switch status {
	case mpi.Matched:
		return Matched
	case mpi.Complete, mpi.Cancelled:
		return Complete
	default:
		return Pending
	}
}

func convertEnvelope(envelope mpi.Envelope) Envelope {
	return Envelope{
		LocalRank:  numberOrNone(envelope.Peer),
		GlobalRank: numberOrNone(envelope.PeerWorld),
		Tag:        numberOrNone(envelope.Tag),
		Length:     numberOrNone(envelope.Bytes),
	}
}

func actualEnvelope(op mpi.Operation) Envelope {
	switch {
	case op.Actual != nil:
		return convertEnvelope(*op.Actual)
	case op.Kind == mpi.Send || op.Kind == mpi.Message:
		return convertEnvelope(op.Envelope)
	default:
		return Envelope{LocalRank: none, GlobalRank: none, Tag: none, Length: none}
	}
}

func numberOrNone(value mpi.Value) int64 {
	if value.IsNumber() {
		return int64(value)
	}
	return none
}

func notes(op mpi.Operation) []string {
	// A mode that is unknown has no word, and must leave no gap.
	words := strings.Fields(fmt.Sprint(op.Status, op.Mode, op.Kind))
	lines := []string{strings.Join(words, " ")}
	if op.Count.IsNumber() {
		lines = append(lines, fmt.Sprintf("%v x %s", op.Count, cmp.Or(op.Datatype, "unnamed datatype")))
	}
	if traits := traitsOf(op); len(traits) > 0 {
		lines = append(lines, strings.Join(traits, ", "))
	}
	if unknown := unknownParts(op); len(unknown) > 0 {
		lines = append(lines, "not known: "+strings.Join(unknown, ", "))
	}
	return lines
}

func traitsOf(op mpi.Operation) []string {
	var traits []string
	if op.Internal {
		traits = append(traits, "the library's own")
	}
	if op.Persistent {
		traits = append(traits, "persistent")
	}
	if op.Freed {
		traits = append(traits, "freed")
	}
	if op.Awaited == mpi.Yes {
		traits = append(traits, "awaited")
	}
	return traits
}

// unknownParts names the parts of the envelope whose -1 means "unknown" and not "any".
func unknownParts(op mpi.Operation) []string {
	var parts []string
	if op.Peer == mpi.Unknown {
		parts = append(parts, "peer")
	} else if op.PeerWorld == mpi.Unknown {
		parts = append(parts, "world rank")
	}
	if op.Tag == mpi.Unknown {
		parts = append(parts, "tag")
	}
	// A probe has no buffer, and so no length to know.
	if op.Bytes == mpi.Unknown && op.Kind != mpi.Probe {
		parts = append(parts, "length")
	}
	return parts
}
