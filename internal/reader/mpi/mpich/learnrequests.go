package mpich

import (
	"errors"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// opSamples has the request of each operation of some kinds.
func (l *Learner) opSamples(kinds string, value func(*pupil, toldOperation) int64) (list samples) {
	for _, p := range l.ranks {
		for _, op := range p.ops {
			if slices.Contains(strings.Fields(kinds), op.kind) && op.handle != 0 {
				list = append(list, sample{p.object(op.handle), value(p, op)})
			}
		}
	}
	return list
}

func tagOf(_ *pupil, op toldOperation) int64    { return op.tag }
func peerOf(_ *pupil, op toldOperation) int64   { return op.peer }
func countOf(_ *pupil, op toldOperation) int64  { return op.count }
func bufferOf(_ *pupil, op toldOperation) int64 { return int64(op.buffer) }
func commOf(p *pupil, op toldOperation) int64   { return int64(p.objects[op.comm]) }

func contextOf(p *pupil, op toldOperation) int64 {
	return int64(p.number(p.at(p.objects[op.comm]), p.fields.Communicator.ReceiveContext))
}

func (l *Learner) learnRequests() {
	n := l.n.Request
	for _, p := range l.ranks {
		p.fields = l.known()
	}
	l.take(n.Kind.Name, 4, from(word, l.opSamples("receive large-send send", func(_ *pupil, op toldOperation) int64 {
		return map[string]int64{"send": kindSend, "large-send": kindSend, "receive": kindReceive}[op.kind]
	}).offsets(4)))
	// The counter is in the request itself, right after the pointer to it.
	own := l.opSamples("receive large-send send done", func(p *pupil, op toldOperation) int64 { return int64(p.objects[op.handle]) })
	l.take(n.Counter.Name, word, own.offsetsWhere(word, func(one sample, offset int64) bool { return load(one.object, offset, word) == one.value+offset+word }))
	l.take(n.Communicator.Name, word, l.opSamples("persistent", commOf).offsets(word))

	// A status is a count in two parts, a source and a tag.
	tags, sources := l.opSamples("done", tagOf).offsets(4), l.opSamples("done", peerOf).offsets(4)
	counts := l.opSamples("done", func(p *pupil, _ toldOperation) int64 { return p.received }).offsets(4)
	counts = slices.DeleteFunc(counts, func(at int64) bool { return !slices.Contains(sources, at+2*4) || !slices.Contains(tags, at+3*4) })
	l.Sequence(l.take(n.BytesLow.Name, 4, counts)+4, n.BytesHigh.Name, n.Source.Name, n.Tag.Name)

	var started samples
	for _, p := range l.ranks {
		if p.collective != 0 {
			l.Constant(l.n.CollectiveKind.Name, load(p.object(p.collective), l.Entries[n.Kind.Name].Offset, 4))
		}
		started = append(started, sample{p.object(p.ops[0].handle), int64(slices.Index(l.ranks, p))})
	}
	l.take(n.Started.Name, word, started.offsetsWhere(word, func(one sample, offset int64) bool {
		return slices.Contains(slices.Collect(maps.Values(l.ranks[one.value].objects)), target.Address(load(one.object, offset, word))) &&
			offset > l.Entries[n.Tag.Name].Offset
	}))
}

// findMessages gives each unexpected message its request: the one that has its tag in its status.
func (l *Learner) findMessages() {
	tag := l.Entries[l.n.Request.Tag.Name].Offset
	for _, p := range l.ranks {
		for i := range p.ops {
			for handle := range p.objects {
				if op := &p.ops[i]; strings.HasSuffix(op.kind, "message") && handleKind(handle) == requestKind && load(p.object(handle), tag, 4) == op.tag {
					op.handle = handle
				}
			}
		}
	}
}

// datatypeOffsets allows for 5.0's own handles of the predefined types, which keep the kind, the size and the index.
func (l *Learner) datatypeOffsets(kinds string) []int64 {
	return l.opSamples(kinds, func(_ *pupil, op toldOperation) int64 { return int64(op.datatype) }).offsetsWhere(4, func(one sample, offset int64) bool {
		const kept = 0xfc00ffff
		return load(one.object, offset, 4)&kept == one.value&kept
	})
}

func (l *Learner) learnDevice() {
	l.findMessages()
	device, contextSize := l.Entries[l.n.Request.Tag.Name].Offset+4, l.Entries[l.n.Communicator.ReceiveContext.Name].Size
	data := func(kinds, buffer, count, datatype string) {
		l.take(buffer, word, from(device, l.opSamples(kinds, bufferOf).offsets(word)))
		l.take(count, word, from(device, l.opSamples(kinds, countOf).offsets(word)))
		l.take(datatype, 4, from(device, l.datatypeOffsets(kinds)))
	}
	if tags := from(device, l.opSamples("receive large-send send message", tagOf).offsets(4)); len(tags) > 0 {
		n := l.n.CH3
		peer := l.take(n.Tag.Name, 4, tags) + 4
		context := l.take(n.Context.Name, contextSize, from(peer, l.opSamples("receive message", contextOf).offsets(contextSize)))
		l.take(n.Peer.Name, context-peer, from(peer, l.opSamples("receive large-send send message", peerOf).offsets(max(min(context-peer, 4), 2))))
		data("receive large-send send", n.Buffer.Name, n.Count.Name, n.Datatype.Name)
		const eager, rendezvous = 1, 2
		states := l.opSamples("receive done message large-message synchronous-message", func(_ *pupil, op toldOperation) int64 {
			return map[string]int64{"done": eager, "message": eager, "synchronous-message": eager, "large-message": rendezvous}[op.kind]
		})
		l.take(n.State.Name, 4, from(device, states.offsetsWhere(4, func(one sample, offset int64) bool {
			return load(one.object, offset, 4)&messageKindBits == one.value
		})))
		l.learnLinks()
		return
	}
	// Before 4.0, messages to oneself go through the transports.
	if tags := from(device, l.opSamples("self-receive self-send", tagOf).offsets(4)); len(tags) > 0 {
		n := l.n.Self
		l.take(n.Context.Name, contextSize, from(l.take(n.Tag.Name, 4, tags), l.opSamples("self-receive self-send", contextOf).offsets(contextSize)))
		data("self-receive self-send", n.Buffer.Name, n.Count.Name, n.Datatype.Name)
	}
	if len(l.opSamples("message", tagOf)) > 0 {
		n := l.n.CH4
		l.findSharedTwins()
		data("receive", n.Buffer.Name, n.Count.Name, n.Datatype.Name)
		l.take(n.Context.Name, contextSize, from(l.Entries[n.Datatype.Name].Offset, l.opSamples("receive message", contextOf).offsets(contextSize)))
		l.learnLinks()
		l.learnExtension()
		if slices.Contains(l.opSamples("large-send", countOf).offsets(word), l.Entries[n.Count.Name].Offset) &&
			slices.Contains(l.opSamples("large-send", bufferOf).offsets(word), l.Entries[n.Buffer.Name].Offset) &&
			slices.Contains(l.datatypeOffsets("large-send"), l.Entries[n.Datatype.Name].Offset) {
			l.Constant(l.n.SendsKeepData.Name, 1)
		}
	}
	l.learnTagWord()
}

// findSharedTwins makes each wildcard receive stand for the one of its two requests that is in shared memory.
func (l *Learner) findSharedTwins() {
	n, source := l.n.CH4, l.Entries[l.n.Request.Source.Name].Offset
	var partners []int64
	var network samples
	for _, p := range l.ranks {
		op := &p.ops[slices.IndexFunc(p.ops, func(op toldOperation) bool { return op.peer == anySource })]
		for handle, address := range p.objects {
			if handleKind(handle) != requestKind || handle == op.handle {
				continue
			}
			pair := samples{{p.object(op.handle), int64(address)}, {p.object(handle), int64(p.objects[op.handle])}}
			if offsets := pair.offsets(word); len(offsets) > 0 {
				if partners = offsets; int32(load(pair[0].object, source, 4)) != anySource {
					op.handle, handle = handle, op.handle
				}
				network = append(network, sample{p.object(handle), activeMessage})
				break
			}
		}
	}
	partner := l.take(n.Partner.Name, word, partners)
	types := from(partner, l.opSamples("receive large-send send message", func(*pupil, toldOperation) int64 { return activeMessage }).offsets(4))
	l.take(n.Type.Name, 4, slices.DeleteFunc(types, func(offset int64) bool { return slices.Contains(network.offsets(4), offset) }))
}

// learnLinks finds where each message points at the one that came after it.
func (l *Learner) learnLinks() {
	l.take(l.n.Request.Next.Name, word, l.opSamples("large-message synchronous-message", func(p *pupil, op toldOperation) int64 {
		return int64(p.objects[p.ops[slices.Index(p.ops, op)+1].handle])
	}).offsets(word))
}

// learnExtension finds the pointer behind which each waiting message names the request of its sender.
func (l *Learner) learnExtension() {
	const searched = 512
	behind := func(place int64, kinds string, value func(*pupil, toldOperation) int64) (list samples) {
		for _, p := range l.ranks {
			for _, op := range p.ops {
				if slices.Contains(strings.Fields(kinds), op.kind) {
					list = append(list, sample{p.copyOf(target.Address(load(p.object(op.handle), place, word)), searched), value(p, op)})
				}
			}
		}
		return list
	}
	sender := func(_ *pupil, message toldOperation) int64 {
		for _, p := range l.ranks {
			if i := slices.IndexFunc(p.ops, func(op toldOperation) bool { return strings.HasSuffix(op.kind, "send") && op.tag == message.tag }); i >= 0 {
				return int64(p.objects[p.ops[i].handle])
			}
		}
		return -1
	}
	const messages = "large-message synchronous-message"
	for place := l.Entries[l.n.CH4.Type.Name].Offset &^ (word - 1); place < l.Entries[l.n.Request.Whole.Name].Size; place += word {
		if senders := behind(place, messages, sender).offsets(word); len(senders) > 0 {
			l.Place(l.n.CH4.Extension.Name, place)
			l.take(l.n.Extension.Sender.Name, word, senders)
			flags := behind(place, messages+" message", func(_ *pupil, op toldOperation) int64 {
				return unexpectedFlag | map[string]int64{"large-message": rendezvousFlag, "synchronous-message": synchronousFlag}[op.kind]
			})
			l.take(l.n.Extension.Flags.Name, word, flags.offsetsWhere(word, func(one sample, offset int64) bool {
				found := load(one.object, offset, word)
				return found>>16 == 0 && found&(unexpectedFlag|synchronousFlag|rendezvousFlag) == one.value
			}))
			return
		}
	}
	l.err = errors.Join(l.err, errors.New("the senders of unexpected messages cannot be found"))
}

// learnTagWord reads the bits that UCX's wildcard receive ignores: those of the source, and those of the tag.
func (l *Learner) learnTagWord() {
	first := l.ranks[0]
	first.findWorkers(readData(first.Image, first.module))
	for _, worker := range first.workers {
		for _, receive := range first.ucx.Read(worker).Receives {
			if receive.Kind != mpi.Receive || receive.Mask&1 != 0 {
				continue
			}
			// A tag ends with a bit for collectives, which is compared, and two for errors, which are not.
			const contextShift, flagBits = 48, 3
			shift := int64(contextShift)
			for shift > 0 && receive.Mask>>(shift-1)&1 == 0 {
				shift--
			}
			l.Constant(l.n.UCXRankShift.Name, shift)
			l.Constant(l.n.UCXTagBits.Name, min(int64(bits.TrailingZeros64(receive.Mask))+flagBits, shift))
		}
	}
}
