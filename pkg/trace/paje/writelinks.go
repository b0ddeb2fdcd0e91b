package paje

import (
	"fmt"

	"github.com/rankscope/rankscope/pkg/trace"
)

// linkState is what it takes to meet PajeNG's rules for links: each is whole, has
// a key of its own, and is complete no earlier than the one before it of its type.
type linkState struct {
	lanes map[laneKey][]lane
	keys  uniqueKeys

	unpairedHalves int
	// unpairedType is the alias of the type of the instants that stand for those halves.
	unpairedType string
}

type laneKey struct {
	linkType  *trace.Type
	container *trace.Container
}

// lane is one of several link types of the same name. A link that comes out of order takes another lane.
type lane struct {
	typeAlias string
	// latest is the time at which the lane's last link was complete.
	latest float64
}

// writeLink writes both halves of a link, the earlier one first.
func (w *Writer) writeLink(s *trace.Span) {
	linkType := w.laneFor(s)
	container := w.containerAlias(s.Container)
	key := w.links.keys.next(s.Key)
	writeStart := func() {
		w.out.writeTimed(trace.StartLink, s.Start, s.Extra, linkType, container, s.Value, w.containerAlias(s.From), key)
	}
	writeEnd := func() {
		w.out.writeTimed(trace.EndLink, s.End, s.EndExtra, linkType, container, s.Value, w.containerAlias(s.To), key)
	}
	if s.End < s.Start {
		writeEnd()
		writeStart()
	} else {
		writeStart()
		writeEnd()
	}
}

// laneFor gives the alias of a type in which the link is not out of order. It defines one if need be.
func (w *Writer) laneFor(s *trace.Span) string {
	// Only the newest lanes are searched, so that the time for each link is bounded.
	const searchedLanes = 256
	key := laneKey{linkType: s.Type, container: s.Container}
	completed := max(s.Start, s.End)
	lanes := w.links.lanes[key]
	for i := max(0, len(lanes)-searchedLanes); i < len(lanes); i++ {
		if lanes[i].latest <= completed {
			lanes[i].latest = completed
			return lanes[i].typeAlias
		}
	}
	alias := w.typeAliases[s.Type]
	if len(lanes) > 0 {
		alias = w.defineType(&trace.Event{Kind: trace.DefineLinkType, Type: s.Type})
	}
	w.links.lanes[key] = append(lanes, lane{typeAlias: alias, latest: completed})
	return alias
}

// writeUnpairedHalf writes an instant that describes the half.
func (w *Writer) writeUnpairedHalf(s *trace.Span) {
	if w.links.unpairedHalves == 0 {
		definition := &trace.Event{Kind: trace.DefineEventType, Type: &trace.Type{Name: "unpaired"}}
		w.links.unpairedType = w.defineType(definition)
	}
	w.links.unpairedHalves++
	w.writeUnpairedNote(s.Start, s.String())
}

// writeUnpairedCount also puts the latest time last, which is where PajeNG takes the end of the trace from.
func (w *Writer) writeUnpairedCount() {
	if w.links.unpairedHalves > 0 {
		text := fmt.Sprintf("halves of links without a partner: %d", w.links.unpairedHalves)
		w.writeUnpairedNote(w.pairer.End(), text)
	}
}

func (w *Writer) writeUnpairedNote(time float64, text string) {
	w.out.writeTimed(trace.NewEvent, time, nil, w.links.unpairedType, rootAlias, text)
	_ = w.out.EndRecord() // The output keeps the error for Close.
}
