package mpich

import "github.com/rankscope/rankscope/pkg/layout"

// Gentran, the engine of the algorithms whose names have "tsp" or "gentran", keeps a graph of vertices. Each starts
// when those before it are complete.

// The offsets in a UT_array. Its description starts with the size of an element.
const (
	arrayDescriptionOffset = 8
	arrayElementsOffset    = 16
)

// The values of MPII_Genutil_vtx_state_e.
const (
	vertexNotIssued = iota
	vertexIssued
	vertexComplete
)

// vertexShape has the offsets in an MPII_Genutil_vtx_t of some releases.
type vertexShape struct {
	// kind is followed by the state and the vertex's own index.
	kind         int64
	dependencies int64
	// transfer is that of a single send or receive. The tag follows the peer.
	transfer stepShape
	// A multicast has an array of peers. Its tag, its communicator and its array of requests follow their number.
	multicastKind  int32
	multicastPeers int64
	multicastCount int64
}

func (r *library) vertexShapes() []vertexShape {
	if !r.hasMPI4Requests() {
		return []vertexShape{{
			dependencies:   32,
			transfer:       stepShape{peer: 56, comm: 64},
			multicastKind:  2,
			multicastPeers: 56,
			multicastCount: 64,
		}}
	}
	later := vertexShape{
		kind:           24,
		dependencies:   36,
		transfer:       stepShape{peer: 68, comm: 80},
		multicastKind:  3,
		multicastPeers: 72,
		multicastCount: 96,
	}
	// 4.0 has the array of successors after the kind.
	earlier := later
	earlier.kind = 0
	earlier.dependencies = 40
	return []vertexShape{later, earlier}
}

// arrayAt gives a member that is a UT_array, or in 3.4 a pointer to one.
func (r *library) arrayAt(object layout.Cursor, offset int64) layout.Cursor {
	if !r.hasMPI4Requests() {
		return pointerAt(object, offset)
	}
	return object.Moved(object.Address().Add(offset))
}

// readGentran gives nil unless the request points at a graph. The pointer may be left from an earlier use.
func (r *library) readGentran(set *requestSet, req *request) *schedule {
	// u.nbc.coll.sched is the second word of the union that u.persist.real_request starts.
	graph := pointerAt(r.At(req.address), r.layout.Fields.Request.Started.Offset+word)
	const graphRequestOffset = 40
	if r.hasMPI4Requests() && pointerAt(graph, graphRequestOffset).Address() != req.address {
		return nil
	}
	array := r.arrayAt(graph, 0)
	vertices := entries{
		first: pointerAt(array, arrayElementsOffset).Address(),
		size:  int64(pointerAt(array, arrayDescriptionOffset).Element(0).Address()),
		count: int64(array.Int32Element(0)),
	}
	const smallestVertex, largestVertex = 96, 256
	sizeFits := vertices.size >= smallestVertex && vertices.size <= largestVertex
	if !sizeFits || vertices.count < 1 || vertices.count > maxItems {
		return nil
	}
	for _, shape := range r.vertexShapes() {
		s := &schedule{request: req, understood: true, chained: true}
		if r.readVertices(set, s, vertices, shape) {
			return s
		}
	}
	return nil
}

// readVertices reports whether all have the shape.
func (r *library) readVertices(set *requestSet, s *schedule, vertices entries, shape vertexShape) bool {
	const intSize, kindLimit = 4, 64
	for i := range vertices.count {
		vertex := r.At(vertices.at(i))
		kind := int32At(vertex, shape.kind)
		state := int32At(vertex, shape.kind+intSize)
		index := int32At(vertex, shape.kind+2*intSize)
		if vertex.Err() != nil || int64(index) != i || kind < 0 || kind >= kindLimit {
			return false
		}
		switch state {
		case vertexNotIssued:
			s.ready = s.ready || int32At(vertex, shape.dependencies) == 0
		case vertexIssued:
			isTransfer := r.addVertex(set, s, vertex, shape)
			s.understood = s.understood && isTransfer
		case vertexComplete:
			continue
		default:
			return false
		}
	}
	return true
}

// addVertex gives false for one that is no transfer, such as a schedule within the schedule.
func (r *library) addVertex(set *requestSet, s *schedule, vertex layout.Cursor, shape vertexShape) bool {
	const intSize = 4
	// Sends and receives come before the multicast, and up to 4.1 a synchronous send comes after it.
	kind := int32At(vertex, shape.kind)
	switch {
	case kind == shape.multicastKind:
		s.tag = int32At(vertex, shape.multicastCount+intSize)
		return r.addMulticast(set, s, vertex, shape)
	case kind <= shape.multicastKind+1:
		s.tag = int32At(vertex, shape.transfer.peer+intSize)
		return r.addStepAt(set, s, vertex, shape.transfer)
	default:
		return false
	}
}

func (r *library) addMulticast(set *requestSet, s *schedule, vertex layout.Cursor, shape vertexShape) bool {
	array := r.arrayAt(vertex, shape.multicastPeers)
	count := int32At(vertex, shape.multicastCount)
	if count > array.Int32Element(0) || count > maxItems {
		return false
	}
	peers := pointerAt(array, arrayElementsOffset)
	comm := pointerAt(vertex, shape.multicastCount+word).Address()
	transfers := pointerAt(vertex, shape.multicastCount+2*word)
	for i := range int(count) {
		// A send that is complete is freed, and its pointer cleared.
		transfer := transfers.Element(i).Address()
		if vertex.Err() != nil || transfer != 0 && !r.addStep(set, s, comm, transfer, peers.Int32Element(i)) {
			return false
		}
	}
	return true
}
