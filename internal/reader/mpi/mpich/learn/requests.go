package learn

import (
	"iter"
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/reader/mpi/mpich"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// valueOf gives what some member of an operation's request must hold.
type valueOf func(*probeRank, expectedOperation) int64

func tagOf(_ *probeRank, op expectedOperation) int64      { return op.tag }
func peerOf(_ *probeRank, op expectedOperation) int64     { return op.peer }
func countOf(_ *probeRank, op expectedOperation) int64    { return op.count }
func bufferOf(_ *probeRank, op expectedOperation) int64   { return int64(op.buffer) }
func datatypeOf(_ *probeRank, op expectedOperation) int64 { return int64(op.datatype) }

func communicatorOf(rank *probeRank, op expectedOperation) int64 { return rank.addressOf(op.comm) }
func requestOf(rank *probeRank, op expectedOperation) int64      { return rank.addressOf(op.request) }

func (l *learner) contextOf(rank *probeRank, op expectedOperation) int64 {
	member := l.Entries[l.names.Communicator.ReceiveContext.Name]
	return load(rank.copyObject(op.comm), member.Offset, member.Size)
}

// operations ranges over those of all ranks that have one of some roles, and whose request is known.
func (l *learner) operations(roles ...role) iter.Seq2[*probeRank, expectedOperation] {
	return func(yield func(*probeRank, expectedOperation) bool) {
		for _, rank := range l.ranks {
			for _, op := range rank.expected.operations {
				if slices.Contains(roles, op.role) && op.request != 0 && !yield(rank, op) {
					return
				}
			}
		}
	}
}

func (l *learner) requestSamples(value valueOf, roles ...role) samples {
	var list samples
	for rank, op := range l.operations(roles...) {
		list = append(list, sample{object: rank.copyObject(op.request), value: value(rank, op)})
	}
	return list
}

// learnRequests finds the members that every device has.
func (l *learner) learnRequests() {
	names := l.names.Request
	typeOf := func(_ *probeRank, op expectedOperation) int64 {
		if op.role.kind() == mpi.Send {
			return int64(mpich.SendRequest)
		}
		return int64(mpich.ReceiveRequest)
	}
	// The count of references, in the first word, can have the same values.
	types := l.requestSamples(typeOf, postedReceive, largeSend, synchronousSend).offsets(intSize).from(word)
	typeOffset := l.take(names.Kind.Name, intSize, types)
	for _, rank := range l.ranks {
		if collective := rank.expected.collective; collective != 0 {
			l.MeasuredConstant(l.names.CollectiveKind.Name, load(rank.copyObject(collective), typeOffset, intSize))
		}
	}

	// The counter is in the request itself, right after the pointer to it.
	pointsAtNextWord := func(found, request, offset int64) bool { return found == request+offset+word }
	addresses := l.requestSamples(requestOf, postedReceive, largeSend, synchronousSend, completedReceive)
	l.take(names.Counter.Name, word, addresses.offsetsWhere(word, pointsAtNextWord))

	l.take(names.Communicator.Name, word, l.requestSamples(communicatorOf, persistentReceive).offsets(word))
	l.learnStatus()
	l.learnStarted()
}

// learnStatus finds an MPI_Status: a source, a tag, and a count in two parts. MPICH's own interface has the count
// first, and the standard one after the error.
func (l *learner) learnStatus() {
	const countBefore, countAfter = -2 * intSize, 3 * intSize
	bytesOf := func(rank *probeRank, _ expectedOperation) int64 { return rank.expected.receivedBytes }
	counts := l.requestSamples(bytesOf, completedReceive).offsets(intSize)
	tags := l.requestSamples(tagOf, completedReceive).offsets(intSize)
	sources := l.requestSamples(peerOf, completedReceive).offsets(intSize).where(func(source int64) bool {
		return tags.has(source+intSize) && (counts.has(source+countBefore) || counts.has(source+countAfter))
	})
	names := l.names.Request
	source := l.take(names.Source.Name, intSize, sources)
	l.Measured(names.Tag.Name, source+intSize)
	l.take(names.BytesLow.Name, intSize, counts.from(source+countBefore))
	// No message of the probe is large enough to show the upper part. mpi.h has it after the lower.
	l.Assumed("MPIR_Request").After(names.BytesLow.Name).Member(names.BytesHigh.Name)
}

// learnStarted finds where a persistent request, after its status, points at another object.
func (l *learner) learnStarted() {
	rankNumber := func(rank *probeRank, _ expectedOperation) int64 { return int64(slices.Index(l.ranks, rank)) }
	isObjectOfRank := func(found, number, _ int64) bool {
		objects := slices.Collect(maps.Values(l.ranks[number].objects))
		return slices.Contains(objects, target.Address(found))
	}
	places := l.requestSamples(rankNumber, persistentReceive).offsetsWhere(word, isObjectOfRank)
	l.take(l.names.Request.Started.Name, word, places.from(l.afterStatus()))
}

// afterStatus is an offset that no member of a device lies before.
func (l *learner) afterStatus() int64 {
	status := l.known().Request
	return max(status.Tag.Offset, status.BytesHigh.Offset) + intSize
}
