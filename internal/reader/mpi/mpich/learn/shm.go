package learn

import (
	"slices"

	"github.com/rankscope/rankscope/internal/reader/mpi/mpich"
	"github.com/rankscope/rankscope/pkg/target"
)

// learnSharedMemory finds the members of ch4's active messages.
func (l *learner) learnSharedMemory() {
	names := l.names.CH4
	l.learnTwins(l.learnEnvelope())
	data := dataNames{buffer: names.Buffer.Name, count: names.Count.Name, datatype: names.Datatype.Name}
	l.learnData(data, postedReceive)
	l.learnContext(names.Context.Name, l.Entries[data.datatype].Offset, postedReceive, eagerMessage)
	l.learnLinks()
	l.learnExtension()

	sendsKeepData := l.deviceOffsets(word, countOf, largeSend).has(l.Entries[data.count].Offset) &&
		l.deviceOffsets(word, bufferOf, largeSend).has(l.Entries[data.buffer].Offset) &&
		l.datatypeOffsets(largeSend).has(l.Entries[data.datatype].Offset)
	if sendsKeepData {
		l.MeasuredConstant(l.names.SendsKeepData.Name, 1)
	}
}

// learnEnvelope finds the source and the tag of a release that does not match by the status. It returns the
// offset of the source in either case.
func (l *learner) learnEnvelope() int64 {
	var sources, tags samples
	for rank, op := range l.operations(postedReceive, eagerMessage) {
		// It is not yet known which request of a wildcard receive is that of shared memory.
		if !op.isWildcard() {
			object := rank.copyObject(op.request)
			sources = append(sources, sample{object: object, value: op.peer})
			tags = append(tags, sample{object: object, value: op.tag})
		}
	}
	status := l.known().Request
	if tags.offsets(intSize).has(status.Tag.Offset) {
		return status.Source.Offset
	}
	l.take(l.names.CH4.Tag.Name, intSize, tags.offsets(intSize).from(l.afterStatus()))
	return l.take(l.names.CH4.Source.Name, intSize, sources.offsets(intSize).from(l.afterStatus()))
}

// learnTwins studies the two requests of a wildcard receive: they point at each other, and differ in their type.
// From then on the receive stands for the one that is in shared memory.
func (l *learner) learnTwins(sourceOffset int64) {
	var partnerPlaces offsets
	var networkTwins samples
	for _, rank := range l.ranks {
		operations := rank.expected.operations
		i := slices.IndexFunc(operations, expectedOperation.isWildcard)
		shared := operations[i].request
		network, places := rank.findTwin(shared)
		if len(places) == 0 {
			continue
		}
		// Only shared memory keeps the envelope.
		if int32(load(rank.copyObject(shared), sourceOffset, intSize)) != int32(operations[i].peer) {
			shared, network = network, shared
		}
		operations[i].request = shared
		partnerPlaces = places
		networkTwins = append(networkTwins, sample{object: rank.copyObject(network), value: mpich.ActiveMessageType})
	}
	partner := l.take(l.names.CH4.Partner.Name, word, partnerPlaces)

	activeMessage := func(*probeRank, expectedOperation) int64 { return mpich.ActiveMessageType }
	inShared := l.deviceOffsets(intSize, activeMessage, postedReceive, largeSend, synchronousSend, eagerMessage)
	inNetwork := networkTwins.offsets(intSize)
	types := inShared.from(partner).where(func(offset int64) bool { return !inNetwork.has(offset) })
	l.take(l.names.CH4.Type.Name, intSize, types)
}

// findTwin returns another request, and the places at which the two point at each other.
func (p *probeRank) findTwin(request mpich.Handle) (mpich.Handle, offsets) {
	for _, other := range p.requests() {
		pair := samples{
			{object: p.copyObject(request), value: p.addressOf(other)},
			{object: p.copyObject(other), value: p.addressOf(request)},
		}
		if places := pair.offsets(word); other != request && len(places) > 0 {
			return other, places
		}
	}
	return 0, nil
}

// learnExtension finds the pointer behind which each waiting message names the request of its sender.
func (l *learner) learnExtension() {
	first := l.Entries[l.names.CH4.Type.Name].Offset &^ (word - 1)
	for pointer := first; pointer < l.Entries[l.names.Request.Whole.Name].Size; pointer += word {
		senders := l.samplesBehind(pointer, l.senderOf, largeMessage, synchronousMessage).offsets(word)
		if len(senders) == 0 {
			continue
		}
		l.Measured(l.names.CH4.Extension.Name, pointer)
		l.take(l.names.Extension.Sender.Name, word, senders)
		flags := l.samplesBehind(pointer, flagsOf, largeMessage, synchronousMessage, eagerMessage)
		l.take(l.names.Extension.Flags.Name, word, flags.offsetsWhere(word, hasFlags))
		return
	}
	l.notFound(l.names.CH4.Extension.Name)
}

// samplesBehind has what each request points at from an offset.
func (l *learner) samplesBehind(pointer int64, value valueOf, roles ...role) samples {
	const searched = 512
	var list samples
	for rank, op := range l.operations(roles...) {
		address := target.Address(load(rank.copyObject(op.request), pointer, word))
		list = append(list, sample{object: rank.copyMemory(address, searched), value: value(rank, op)})
	}
	return list
}

// senderOf gives the address of a message's send, in the process of its sender.
func (l *learner) senderOf(_ *probeRank, message expectedOperation) int64 {
	for sender, send := range l.operations(largeSend, synchronousSend) {
		if send.tag == message.tag {
			return sender.addressOf(send.request)
		}
	}
	return -1
}

func flagsOf(_ *probeRank, message expectedOperation) int64 {
	switch message.role {
	case largeMessage:
		return mpich.UnexpectedFlag | mpich.RendezvousFlag
	case synchronousMessage:
		return mpich.UnexpectedFlag | mpich.SynchronousFlag
	default:
		return mpich.UnexpectedFlag
	}
}

func hasFlags(found, flags, _ int64) bool {
	const compared = mpich.UnexpectedFlag | mpich.SynchronousFlag | mpich.RendezvousFlag
	return uint64(found) < mpich.FlagLimit && found&compared == flags
}
