package paje

import (
	"fmt"
	"hash/fnv"
	"strconv"

	"github.com/rankscope/rankscope/pkg/trace"
)

// linkWriter is what it takes to meet PajeNG's rules for links: each is whole, has
// a key of its own, and is complete no earlier than the one before it of its type.
type linkWriter struct {
	lanes map[laneKey][]lane
	// keys is a filter of fixed size for the keys that have been used.
	keys  []uint64
	count int
	// halves counts those without a partner, and halfType is the alias of their events' type.
	halves   int
	halfType string
}

type laneKey struct {
	kind      *trace.Type
	container *trace.Container
}

// lane is one of several link types of the same name, which take links that come out of order.
type lane struct {
	alias  string
	latest float64
}

func (w *Writer) ended(s *trace.Span) {
	// PajeNG would end what is left at the time of the last line, which need not be the latest.
	if w.closing && s.Type.Kind == trace.DefineContainerType && s.Container.Parent != nil {
		w.begin(trace.DestroyContainer, nil)
		w.number(s.End)
		w.finish(nil, w.types[s.Type], w.containers[s.Container])
	}
	if s.Type.Kind != trace.DefineLinkType {
		return
	}
	if s.Unpaired {
		if w.links.halves++; w.links.halfType == "" {
			w.links.halfType = w.defineType(&trace.Event{Kind: trace.DefineEventType, Type: &trace.Type{Name: "unpaired"}})
		}
		w.noteHalf(s.Start, s.String())
		return
	}
	kind, key := w.laneFor(s), w.links.freshKey(s.Key)
	half := func(side trace.Kind, time float64, peer *trace.Container, extra []trace.Field) {
		w.begin(side, extra)
		w.number(time)
		w.finish(extra, kind, aliasOf(w.containers, s.Container), s.Value, aliasOf(w.containers, peer), key)
	}
	if s.End < s.Start {
		half(trace.EndLink, s.End, s.To, s.EndExtra)
	}
	if half(trace.StartLink, s.Start, s.From, s.Extra); s.End >= s.Start {
		half(trace.EndLink, s.End, s.To, s.EndExtra)
	}
}

func (w *Writer) noteHalf(time float64, text string) {
	w.begin(trace.NewEvent, nil)
	w.number(time)
	w.finish(nil, w.links.halfType, "0", text)
	_ = w.out.EndRecord()
}

// countHalves also puts the latest time last, which is where PajeNG takes the end of the trace from.
func (w *Writer) countHalves() {
	if w.links.halves > 0 {
		w.noteHalf(w.pairs.End(), fmt.Sprintf("halves of links without a partner: %d", w.links.halves))
	}
}

func (w *Writer) laneFor(s *trace.Span) string {
	const searched = 256
	key, time := laneKey{s.Type, s.Container}, max(s.Start, s.End)
	lanes := w.links.lanes[key]
	for i := max(0, len(lanes)-searched); i < len(lanes); i++ {
		if lanes[i].latest <= time {
			lanes[i].latest = time
			return lanes[i].alias
		}
	}
	alias := w.types[s.Type]
	if len(lanes) > 0 {
		alias = w.defineType(&trace.Event{Kind: trace.DefineLinkType, Type: s.Type})
	} else if w.links.lanes == nil {
		w.links.lanes = map[laneKey][]lane{}
	}
	w.links.lanes[key] = append(lanes, lane{alias, time})
	return alias
}

// freshKey keeps a key unless it may have been used. Memory must not grow with the number of links.
func (l *linkWriter) freshKey(key string) string {
	const words, probes = 1 << 20, 6
	if l.count++; l.keys == nil {
		l.keys = make([]uint64, words)
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(key))
	// FNV's high bits hardly depend on the last bytes, where keys differ.
	sum, mask := hash.Sum64()*0x9e3779b97f4a7c15, uint64(0)
	sum ^= sum >> 32
	word := &l.keys[sum%words]
	for sum, i := sum/words, 0; i < probes; sum, i = sum>>6, i+1 {
		mask |= 1 << (sum & 63)
	}
	plain := key != ""
	for i := range len(key) {
		plain = plain && key[i] > ' ' && key[i] < '~' && key[i] != '"'
	}
	if fresh := *word&mask != mask; fresh && plain {
		*word |= mask
		return key
	}
	return key + "~" + strconv.Itoa(l.count)
}
