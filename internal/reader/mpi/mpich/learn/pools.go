package learn

import (
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpich"
)

// learnPools tries each place that an allocator has had for its kind, until the pools show the probe's objects.
func (l *learner) learnPools() {
	library := l.ranks[0].library
	l.MeasuredSpan(l.names.Communicator.Whole.Name, 0, library.ObjectSize(mpich.CommunicatorKind))
	l.MeasuredSpan(l.names.Request.Whole.Name, 0, library.ObjectSize(mpich.RequestKind))
	l.MeasuredSpan(l.names.Datatype.Whole.Name, 0, library.ObjectSize(mpich.DatatypeKind))

	// The start of MPIR_Object_alloc_t in mpir_objects.h, 3.4 to 5.0. Counters that differ by release follow.
	names := l.names.Allocator
	allocator := l.Assumed("MPIR_Object_alloc_t")
	allocator.Member(names.Free.Name)
	allocator.Skip("initialized", intSize)
	allocator.Member(names.Blocks.Name)
	allocator.Member(names.BlockCount.Name)

	const latestKind = 56
	for kind := allocator.Offset(); kind <= latestKind; kind += intSize {
		if library.Anchor().Add(-kind)%word != 0 {
			continue
		}
		// These four are the members by which the allocators were found.
		direct := resolve.Align(kind+2*intSize, word)
		l.Measured(names.Kind.Name, kind)
		l.Measured(names.Size.Name, kind+intSize)
		l.Measured(names.Direct.Name, direct)
		l.Measured(names.DirectCount.Name, direct+word)
		if l.listObjects() {
			return
		}
	}
	l.notFound(names.Free.Name)
}

// listObjects reports whether, on every rank, the probe's objects are in use and few others are.
func (l *learner) listObjects() bool {
	const mostObjects = 200
	known := l.known()
	for _, rank := range l.ranks {
		var err error
		rank.objects, err = rank.library.Objects(known)
		if err != nil || len(rank.objects) > mostObjects || !rank.hasExpectedObjects() {
			return false
		}
	}
	return true
}

func (p *probeRank) hasExpectedObjects() bool {
	for _, op := range p.expected.operations {
		lacksRequest := op.request != 0 && p.objects[op.request] == 0
		if lacksRequest || p.objects[op.comm] == 0 {
			return false
		}
	}
	return p.objects[p.expected.datatype] != 0
}

func (l *learner) learnDatatypes() {
	first := l.ranks[0]
	object := first.copyObject(first.expected.datatype)
	size := samples{{object: object, value: first.expected.datatypeSize}}
	l.take(l.names.Datatype.Size.Name, word, size.offsets(word))
	l.takeName(l.names.Datatype.Name.Name, object, "rows")
}
