package mpich

import "github.com/rankscope/rankscope/pkg/target"

// roots are the variables from which every walk starts. A stripped build does not name them.
type roots struct {
	// allocators has the address of the "kind" member of each MPIR_Object_alloc_t. Requests have several.
	allocators map[ObjectKind][]target.Address
	sizes      map[ObjectKind]int64
	// kindToDirect is how far an allocator's "direct" lies behind its "kind".
	kindToDirect int64
	// world is the place of MPI_COMM_WORLD, or 0. MPI_COMM_SELF is the next object. Neither need be made yet.
	world target.Address
	// worldGroup is the predefined group of the job, which only 5.0 has.
	worldGroup target.Address
	// sessions is the "kind" member of their allocator, or 0.
	sessions target.Address
	// nullReceive and intType serve to check a layout. They are 0 in a build that does not have them.
	nullReceive target.Address
	intType     target.Address
}

func (r *roots) self() target.Address { return r.world.Add(r.sizes[CommunicatorKind]) }

func findRoots(segment Segment) roots {
	found := roots{allocators: map[ObjectKind][]target.Address{}, sizes: map[ObjectKind]int64{}}
	found.findAllocators(segment)
	found.findBareDatatypeAllocator(segment)
	found.findFurtherRequestAllocators(segment)
	found.world = segment.findPredefined(WorldHandle, SelfHandle, found.sizes[CommunicatorKind])
	if found.world == 0 {
		found.world = segment.findNamed(WorldHandle, "MPI_COMM_WORLD", found.sizes[CommunicatorKind])
	}
	found.worldGroup = segment.findWorldGroup()
	found.nullReceive = segment.findPredefined(nullReceiveHandle, completeSendHandle, found.sizes[RequestKind])
	found.intType = segment.findPredefined(intHandle, unsignedHandle, found.sizes[DatatypeKind])
	return found
}

// findAllocators knows one by four members in a row: kind, size, direct and direct_size.
// "direct" points at the first few objects, which lie among the variables too.
func (r *roots) findAllocators(segment Segment) {
	const earliestDirect, mostDirectObjects = 64, 1024
	for direct := range segment.places(2*word, word) {
		if direct < earliestDirect || !segment.contains(segment.pointer(direct)) {
			continue
		}
		directCount := segment.Int32(direct + word)
		if directCount < 1 || directCount > mostDirectObjects {
			continue
		}
		// "kind" and "size" take 8 bytes. The pointer is aligned, so 4 bytes of padding may follow them.
		for _, distance := range []int{8, 12} {
			if r.addAllocator(segment, direct-distance) {
				r.noteDirect(ObjectKind(segment.Int32(direct-distance)), distance)
				break
			}
		}
	}
}

// addAllocator reports whether a kind and an object size stand at an offset.
func (r *roots) addAllocator(segment Segment, kindOffset int) bool {
	kind := ObjectKind(segment.Int32(kindOffset))
	size := int64(segment.Int32(kindOffset + 4))
	if kind == sessionKind && size > 0 && size%word == 0 {
		r.sessions = segment.Address(kindOffset)
	}
	isRead := kind == CommunicatorKind || kind == DatatypeKind || kind == RequestKind || kind == windowKind
	agrees := r.sizes[kind] == 0 || r.sizes[kind] == size
	if !isRead || !isObjectSize(size) || !agrees {
		return false
	}
	r.allocators[kind] = append(r.allocators[kind], segment.Address(kindOffset))
	r.sizes[kind] = size
	return true
}

func (r *roots) noteDirect(kind ObjectKind, distance int) {
	if kind == CommunicatorKind && r.kindToDirect == 0 {
		r.kindToDirect = int64(distance)
	}
}

// findBareDatatypeAllocator finds that of 5.0, which has no direct objects. It is the nearest to that of communicators.
func (r *roots) findBareDatatypeAllocator(segment Segment) {
	if len(r.allocators[DatatypeKind]) > 0 || len(r.allocators[CommunicatorKind]) == 0 {
		return
	}
	isBare := func(offset int) bool {
		if offset < 0 || offset+3*word > len(segment.Bytes) {
			return false
		}
		hasNoDirect := segment.pointer(offset+word) == 0 && segment.pointer(offset+2*word) == 0
		return hasNoDirect && ObjectKind(segment.Int32(offset)) == DatatypeKind
	}
	const farthest = 64 << 10
	start := int(r.allocators[CommunicatorKind][0] - segment.Start)
	for distance := word; distance < farthest; distance += word {
		for _, offset := range []int{start + distance, start - distance} {
			if isBare(offset) && r.addAllocator(segment, offset) {
				return
			}
		}
	}
}

// findFurtherRequestAllocators finds those of the other virtual interfaces. They follow the first in an array, and
// have no direct objects.
func (r *roots) findFurtherRequestAllocators(segment Segment) {
	if len(r.allocators[RequestKind]) != 1 {
		return
	}
	const largestAllocator = 256
	last := int(r.allocators[RequestKind][0] - segment.Start)
	for offset := last + word; offset <= last+largestAllocator && offset+word <= len(segment.Bytes); offset += word {
		if ObjectKind(segment.Int32(offset)) == RequestKind && r.addAllocator(segment, offset) {
			last = offset
		}
	}
}

func isObjectSize(size int64) bool {
	const smallest, largest = 128, 16 << 10
	return size >= smallest && size <= largest && size%word == 0
}

// movedBy gives the roots of a process that has the library at another address.
func (r *roots) movedBy(shift target.Address) roots {
	move := func(address target.Address) target.Address {
		if address == 0 {
			return 0
		}
		return address + shift
	}
	moved := *r
	moved.world = move(r.world)
	moved.worldGroup = move(r.worldGroup)
	moved.sessions = move(r.sessions)
	moved.nullReceive = move(r.nullReceive)
	moved.intType = move(r.intType)
	moved.allocators = map[ObjectKind][]target.Address{}
	for kind, addresses := range r.allocators {
		for _, address := range addresses {
			moved.allocators[kind] = append(moved.allocators[kind], move(address))
		}
	}
	return moved
}
