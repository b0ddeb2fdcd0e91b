package mpich

import (
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// An MPIDU_Sched is an array of entries, which barriers divide into rounds. Its request does not point at it. Those
// that are under way form a list, whose links to the previous one close a ring.

// The offsets in a struct MPIDU_Sched and in its entries, 3.4 to 5.0.
const (
	roundsFirstOpenOffset = 8
	roundsCountOffset     = 16
	roundsTagOffset       = 20
	roundsRequestOffset   = 24
	roundsEntriesOffset   = 32

	entryTypeOffset    = 0
	entryStatusOffset  = 4
	entryBarrierOffset = 8
)

// The values of MPIDU_Sched_entry_type. 3.4 has other uses for the third and fourth, but never leaves those started.
const (
	sendEntry = iota + 1
	receiveEntry
	ownSendEntry
	ownReceiveEntry

	lastEntryType = 8
)

// The values of MPIDU_Sched_entry_status.
const (
	entryNotStarted = iota
	entryStarted
	entryComplete
	entryFailed
)

// roundsShape is what differs between releases.
type roundsShape struct {
	previous   int64
	entrySizes []int64
	send       stepShape
	receive    stepShape
}

func (r *library) roundsShape() roundsShape {
	if !r.hasMPI4Requests() {
		return roundsShape{
			previous:   48,
			entrySizes: []int64{72},
			send:       stepShape{peer: 44, comm: 48},
			receive:    stepShape{peer: 36, comm: 40},
		}
	}
	return roundsShape{
		previous: 72,
		// A send lost a member in 4.2.
		entrySizes: []int64{72, 80},
		send:       stepShape{peer: 48, comm: 56},
		receive:    stepShape{peer: 40, comm: 48},
	}
}

// scheduleVariable is the place in the library at which a search has found a pointer into the list.
type scheduleVariable struct{ offset int64 }

const scheduleListSymbol = "all_schedules"

// knownScheduleVariable gives 0 until a stripped build has been searched.
func (r *library) knownScheduleVariable() target.Address {
	if address := r.variable(scheduleListSymbol); address != 0 {
		return address
	}
	if found := image.Shared[scheduleVariable](r.Image); found != nil {
		return r.module.Start.Add(found.offset)
	}
	return 0
}

// searchRounds tries each pointer among the variables of a stripped build.
func (r *library) searchRounds(set *requestSet) {
	if r.module == nil || r.variable(scheduleListSymbol) != 0 {
		return
	}
	segment := r.variablesToSearch()
	for offset := range segment.HeapPointers() {
		address := segment.Address(offset)
		if r.readRoundsAt(set, address) {
			image.Share(r.Image, &scheduleVariable{offset: int64(address - r.module.Start)})
			return
		}
	}
}

// readRoundsAt reads the whole list, and reports whether a variable points into it.
func (r *library) readRoundsAt(set *requestSet, variable target.Address) bool {
	shape := r.roundsShape()
	visited := reader.Visited{}
	found := false
	for object := r.At(variable).Element(0); visited.Add(object.Address()); object = pointerAt(object, shape.previous) {
		req := set.byAddress[pointerAt(object, roundsRequestOffset).Address()]
		if req == nil || !r.isPendingCollective(req) {
			break
		}
		if s := r.readRounds(set, req, object, shape); s != nil {
			req.schedule = s
			found = true
		}
	}
	return found
}

// readRounds gives nil unless the object is a schedule with entries that are still open.
func (r *library) readRounds(set *requestSet, req *request, object layout.Cursor, shape roundsShape) *schedule {
	firstOpen := int64(pointerAt(object, roundsFirstOpenOffset).Address())
	count := int64(int32At(object, roundsCountOffset))
	if firstOpen < 0 || firstOpen >= count || count > maxItems {
		return nil
	}
	first := pointerAt(object, roundsEntriesOffset).Address()
	for _, size := range shape.entrySizes {
		open := entries{first: first.Add(firstOpen * size), size: size, count: count - firstOpen}
		if !r.areEntries(entries{first: first, size: size, count: count}) {
			continue
		}
		s := &schedule{request: req, comm: r.communicatorOf(r.At(req.address)), tag: int32At(object, roundsTagOffset)}
		if r.readRound(set, s, open, shape) {
			s.understood = true
			return s
		}
	}
	return nil
}

// entries is an array of an engine's records.
type entries struct {
	first target.Address
	size  int64
	count int64
}

func (e entries) at(i int64) target.Address { return e.first.Add(i * e.size) }

func (r *library) areEntries(all entries) bool {
	for i := range all.count {
		entry := r.At(all.at(i))
		kind := int32At(entry, entryTypeOffset)
		status := int32At(entry, entryStatusOffset)
		barrier := int32At(entry, entryBarrierOffset)
		isKnown := kind >= sendEntry && kind <= lastEntryType && status >= entryNotStarted && status <= entryFailed
		if !isKnown || barrier&^1 != 0 {
			return false
		}
	}
	return true
}

// readRound takes the entries up to the next barrier, and reports whether all that are started are transfers.
func (r *library) readRound(set *requestSet, s *schedule, open entries, shape roundsShape) bool {
	for i := range open.count {
		entry := r.At(open.at(i))
		switch int32At(entry, entryStatusOffset) {
		case entryNotStarted:
			s.ready = true
		case entryStarted:
			if !r.addEntry(set, s, entry, shape) {
				return false
			}
		}
		if int32At(entry, entryBarrierOffset) != 0 {
			break
		}
	}
	return true
}

func (r *library) addEntry(set *requestSet, s *schedule, entry layout.Cursor, shape roundsShape) bool {
	kind := int32At(entry, entryTypeOffset)
	s.pointToPoint = kind == ownSendEntry || kind == ownReceiveEntry
	switch kind {
	case sendEntry, ownSendEntry:
		return r.addStepAt(set, s, entry, shape.send)
	case receiveEntry, ownReceiveEntry:
		return r.addStepAt(set, s, entry, shape.receive)
	default:
		return false
	}
}
