package learn

import (
	"math/bits"
	"slices"

	"github.com/rankscope/rankscope/internal/reader/mpi/mpich"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// learnDevice finds the members in which a device keeps envelopes and data.
func (l *learner) learnDevice() {
	l.findMessages()
	if l.ranks[0].library.IsCH3() {
		l.learnCH3()
		return
	}
	l.learnSelf()
	// Messages that went through the network have no requests.
	if len(l.requestSamples(tagOf, eagerMessage)) > 0 {
		l.learnSharedMemory()
	}
	l.learnTagWord(l.ranks[0])
}

// findMessages gives each unexpected message its request: the one that has its tag in its status.
func (l *learner) findMessages() {
	tagOffset := l.Entries[l.names.Request.Tag.Name].Offset
	for _, rank := range l.ranks {
		byTag := map[int64]mpich.Handle{}
		for _, request := range rank.requests() {
			byTag[load(rank.copyObject(request), tagOffset, intSize)] = request
		}
		for i, op := range rank.expected.operations {
			if op.role.kind() == mpi.Message {
				rank.expected.operations[i].request = byTag[op.tag]
			}
		}
	}
}

func (l *learner) deviceOffsets(width int64, value valueOf, roles ...role) offsets {
	return l.requestSamples(value, roles...).offsets(width).from(l.afterStatus())
}

// datatypeOffsets allows for 5.0's own handles of the predefined types, which keep the kind, the size and the index.
func (l *learner) datatypeOffsets(roles ...role) offsets {
	const keptBits = 0xfc00ffff
	fits := func(found, handle, _ int64) bool { return found&keptBits == handle&keptBits }
	return l.requestSamples(datatypeOf, roles...).offsetsWhere(intSize, fits).from(l.afterStatus())
}

// dataNames are the members by which a device describes the user's data.
type dataNames struct {
	buffer   string
	count    string
	datatype string
}

func (l *learner) learnData(names dataNames, roles ...role) {
	l.take(names.buffer, word, l.deviceOffsets(word, bufferOf, roles...))
	l.take(names.count, word, l.deviceOffsets(word, countOf, roles...))
	l.take(names.datatype, intSize, l.datatypeOffsets(roles...))
}

// learnContext finds a context id that is not before an offset, and returns its own.
func (l *learner) learnContext(name string, from int64, roles ...role) int64 {
	size := l.Entries[l.names.Communicator.ReceiveContext.Name].Size
	return l.take(name, size, l.deviceOffsets(size, l.contextOf, roles...).from(from))
}

func (l *learner) learnCH3() {
	names := l.names.CH3
	tags := l.deviceOffsets(intSize, tagOf, postedReceive, largeSend, synchronousSend, eagerMessage)
	// The rank fills the room between the tag and the context id.
	afterTag := l.take(names.Tag.Name, intSize, tags) + intSize
	peerSize := l.learnContext(names.Context.Name, afterTag, postedReceive, eagerMessage) - afterTag
	peerWidth := max(min(peerSize, intSize), shortSize)
	peers := l.deviceOffsets(peerWidth, peerOf, postedReceive, largeSend, synchronousSend, eagerMessage)
	l.take(names.Peer.Name, peerSize, peers.from(afterTag))

	data := dataNames{buffer: names.Buffer.Name, count: names.Count.Name, datatype: names.Datatype.Name}
	l.learnData(data, postedReceive, largeSend, synchronousSend)

	states := l.requestSamples(protocolOf,
		postedReceive, completedReceive, eagerMessage, largeMessage, synchronousMessage)
	hasProtocol := func(found, protocol, _ int64) bool { return found&mpich.MessageKindBits == protocol }
	l.take(names.State.Name, intSize, states.offsetsWhere(intSize, hasProtocol).from(l.afterStatus()))
	l.learnLinks()
}

// protocolOf gives the bits that ch3 has in the state of a receive or a message.
func protocolOf(_ *probeRank, op expectedOperation) int64 {
	const noMessage, eager, rendezvous = 0, 1, 2
	switch op.role {
	case postedReceive:
		return noMessage
	case largeMessage:
		return rendezvous
	default:
		return eager
	}
}

// learnLinks finds where each message points at the one that came after it.
func (l *learner) learnLinks() {
	nextOf := func(rank *probeRank, op expectedOperation) int64 {
		operations := rank.expected.operations
		next := operations[slices.Index(operations, op)+1]
		return rank.addressOf(next.request)
	}
	l.take(l.names.Request.Next.Name, word, l.requestSamples(nextOf, largeMessage, synchronousMessage).offsets(word))
}

// learnSelf finds nothing before 4.0, where messages to oneself go through the transports.
func (l *learner) learnSelf() {
	tags := l.deviceOffsets(intSize, tagOf, selfReceive, selfSend)
	if len(tags) == 0 {
		return
	}
	names := l.names.Self
	tag := l.take(names.Tag.Name, intSize, tags)
	l.learnContext(names.Context.Name, tag, selfReceive, selfSend)
	data := dataNames{buffer: names.Buffer.Name, count: names.Count.Name, datatype: names.Datatype.Name}
	l.learnData(data, selfReceive, selfSend)
}

// learnTagWord reads the bits that UCX's wildcard receive ignores: those of the source, and those of the tag.
func (l *learner) learnTagWord(rank *probeRank) {
	for _, worker := range rank.library.UCXWorkers() {
		// A table without the tag word says that the network cannot be read.
		queues, _ := worker.Entries()
		for _, receive := range queues.Receives {
			if ignoresTag := receive.Mask&1 == 0; receive.Kind == mpi.Receive && ignoresTag {
				rankShift, tagBits := splitWildcardMask(receive.Mask)
				l.MeasuredConstant(l.names.UCXRankShift.Name, rankShift)
				l.MeasuredConstant(l.names.UCXTagBits.Name, tagBits)
			}
		}
	}
}

func splitWildcardMask(mask uint64) (rankShift, tagBits int64) {
	belowContext := mask & (1<<mpich.UCXContextShift - 1)
	rankShift = int64(bits.Len64(belowContext))
	// Above the user's bits a tag has one for collectives, which is compared, and those for errors.
	const collectiveBits = 1
	userBits := int64(bits.TrailingZeros64(mask))
	return rankShift, min(userBits+collectiveBits+mpich.UCXErrorBits, rankShift)
}
