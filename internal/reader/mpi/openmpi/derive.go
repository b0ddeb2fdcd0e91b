package openmpi

import (
	"bytes"
	"encoding/binary"
	"regexp"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// deriver works a layout out from the target. Every class records its size, so
// a structure whose members are known in order can be laid out whatever options
// changed the objects embedded in it. Where the order itself varies, the
// predefined objects show it. What does not add up is left out.
type deriver struct {
	resolve.Builder
	img *image.Image
	// n has the names of the fields, with no values.
	n *fields
}

const (
	word = 8
	// An opal_class_t is a name, a parent, two functions, two ints, two arrays and a size.
	classParent = word
	classSize   = 7 * word
)

func derive(img *image.Image) map[string]layout.Entry {
	d := deriver{resolve.NewBuilder(declarations()), img, bindFields(layout.Table{})}
	for _, declared := range declarations() {
		if declared.Kind != layout.Structure {
			continue
		}
		if size := d.sizeOf(declared.Name); size > 0 {
			d.Span(declared.Name, 0, size)
		}
	}
	d.containers()
	d.processes()
	d.datatypes()
	d.communicators()
	d.requests()
	d.ob1()
	d.nonblocking()
	d.windows()
	return d.Entries
}

func (d deriver) address(name string) target.Address {
	symbol, _ := d.img.Lookup(name)
	return symbol.Address
}

// sizeOf gives the size that a type's class records, or 0.
func (d deriver) sizeOf(typeName string) int64 { return classSizeOf(d.img, typeName) }

func classSizeOf(img *image.Image, typeName string) int64 {
	class, ok := img.Lookup(typeName + "_class")
	if !ok {
		return 0
	}
	const largest = 1 << 16
	if size, err := img.Word(class.Address + classSize); err == nil && size <= largest {
		return int64(size)
	}
	return 0
}

// object is a copy of one of the target's objects.
type object []byte

func (d deriver) read(address target.Address, size int64) object {
	raw := make(object, size)
	if address == 0 || d.img.ReadMemory(raw, address) != nil {
		return nil
	}
	return raw
}

func (o object) pointer(offset int64) target.Address {
	return target.Address(binary.LittleEndian.Uint64(o[offset:]))
}

func (o object) int32(offset int64) int32 { return int32(binary.LittleEndian.Uint32(o[offset:])) }

// find returns the first aligned offset at which width bytes pass a test.
func (o object) find(alignment, width int64, test func(offset int64) bool) (int64, bool) {
	for offset := int64(0); offset+width <= int64(len(o)); offset += alignment {
		if test(offset) {
			return offset, true
		}
	}
	return 0, false
}

// findClass returns the offset of the pointer to a class.
func (d deriver) findClass(o object, typeName string) (int64, bool) {
	class := d.address(typeName + "_class")
	return o.find(word, word, func(offset int64) bool { return class != 0 && o.pointer(offset) == class })
}

func (d deriver) containers() {
	n, header, mutex := d.n, d.sizeOf("opal_object_t"), d.sizeOf("opal_mutex_t")
	d.Place(n.Class.Parent.Name, classParent)
	d.Place(n.Class.Size.Name, classSize)
	// A debug build puts a magic number before the class.
	if offset, ok := d.findClass(d.read(d.address("ompi_mpi_communicators"), header), "opal_pointer_array_t"); ok {
		d.Place(n.Object.Class.Name, offset)
	}
	d.Sequence(header, n.ListItem.Next.Name, n.ListItem.Previous.Name)
	d.Place(n.List.Length.Name, d.Span(n.List.Sentinel.Name, header, d.sizeOf("opal_list_item_t")))

	// After the lock: the lowest free slot, the number of free slots, the size.
	d.Place(n.PointerArray.Size.Name, header+mutex+2*4)
	d.Place(n.PointerArray.Slots.Name, d.sizeOf("opal_pointer_array_t")-word)

	// After the stack of free items come eleven words, a lock, a condition and the chunks.
	words := d.sizeOf("opal_lifo_t")
	d.Place(n.FreeList.Allocated.Name, words+1*word)
	d.Sequence(words+4*word, n.FreeList.ItemSize.Name, n.FreeList.Alignment.Name)
	d.Place(n.FreeList.ItemClass.Name, words+8*word)
	d.Span(n.FreeList.Chunks.Name, words+11*word+mutex+d.sizeOf("opal_condition_t"), d.sizeOf("opal_list_t"))
}

var hostName = regexp.MustCompile(`^[\w][\w.-]*$`)

func (d deriver) processes() {
	n := d.n
	d.Sequence(d.sizeOf("opal_list_item_t"), n.Proc.Job.Name, n.Proc.Rank.Name)
	// After the size come the process's own rank and the Fortran handle.
	d.Sequence(d.Place(n.Group.Size.Name, d.sizeOf("opal_object_t"))+2*4, n.Group.Members.Name, n.Group.Flags.Name)

	// The host's name is the first pointer, after the process's own names since 5.0.
	symbol, _ := d.img.Lookup("opal_process_info")
	info := d.read(symbol.Address, symbol.SizeUpTo(1024))
	if offset, ok := info.find(word, word, func(offset int64) bool {
		return info.pointer(offset) != 0 && hostName.MatchString(layout.At(d.img, info.pointer(offset)).Text(maxHostName))
	}); ok {
		d.Place(n.ProcessInfo.Host.Name, offset)
	}
}

func (d deriver) datatypes() {
	size := d.sizeOf("ompi_datatype_t")
	integer, double := d.read(d.address("ompi_mpi_int"), size), d.read(d.address("ompi_mpi_double"), size)
	if integer == nil || double == nil {
		return
	}
	if offset, ok := integer.find(word, word, func(offset int64) bool { return integer.pointer(offset) == 4 && double.pointer(offset) == 8 }); ok {
		d.Place(d.n.BaseDatatype.Size.Name, offset)
	}
	// The name is the last member. Looking for it would fail once the user renames MPI_INT.
	d.Span(d.n.Datatype.Name.Name, size-maxObjectName, maxObjectName)
}

const (
	nullCommunicatorIndex = 2
	procNull              = -2
)

// communicators reads MPI_COMM_NULL, which unlike the world also exists under MPI Sessions.
func (d deriver) communicators() {
	n, size := d.n.Communicator, d.sizeOf("ompi_communicator_t")
	null, nullGroup := d.read(d.address("ompi_mpi_comm_null"), size), d.address("ompi_mpi_group_null")
	if offset, ok := null.find(word, 2*word, func(offset int64) bool {
		return null.pointer(offset) == nullGroup && null.pointer(offset+word) == nullGroup
	}); ok {
		d.Sequence(offset, n.LocalGroup.Name, n.RemoteGroup.Name)
	}
	index, ok := null.find(4, 16, func(offset int64) bool {
		return null.int32(offset) == nullCommunicatorIndex && null.int32(offset+4) == procNull
	})
	if !ok {
		return
	}
	d.Sequence(index+4, n.Rank.Name, n.Flags.Name, n.Assertions.Name)

	const nullName = "MPI_COMM_NULL"
	name, nameSize := int64(bytes.Index(null, []byte(nullName+"\x00"))), int64(maxObjectName)
	if name < 0 {
		nameSize = word
		if name, ok = null.find(word, word, func(offset int64) bool {
			return null.pointer(offset) != 0 && layout.At(d.img, null.pointer(offset)).Text(len(nullName)+1) == nullName
		}); !ok {
			return
		}
	}
	// The id follows the name. It is the index itself until 5.0 widened it.
	if id := d.Span(n.Name.Name, name, nameSize); id == index {
		d.Span(n.ID.Name, id, 4)
	} else {
		d.Span(n.ID.Name, id, 2*word)
	}
	d.matcherPointer(size)
}

// partial reads through what has been derived so far.
func (d deriver) partial() *library {
	partial := &library{fields: bindFields(layout.Table{Entries: d.Entries}), ancestry: map[[2]target.Address]bool{}}
	partial.Image = d.img
	return partial
}

// matcherPointer finds c_pml_comm in any live communicator.
func (d deriver) matcherPointer(size int64) {
	partial := d.partial()
	for live := range partial.liveCommunicators(partial.global("ompi_mpi_communicators")) {
		comm := d.read(live.Address(), size)
		if offset, ok := comm.find(word, word, func(offset int64) bool {
			return partial.isA(live.Moved(comm.pointer(offset)), "mca_pml_ob1_comm_t_class")
		}); ok {
			d.Place(d.n.Communicator.PML.Name, offset)
			return
		}
	}
}

func (d deriver) requests() {
	n := d.n
	// The type of the request comes first, and the error code lies inside the status.
	status := d.sizeOf("opal_free_list_item_t") + word
	errorCode := d.Sequence(status, n.Request.Source.Name, n.Request.Tag.Name)
	d.Sequence(errorCode+4, n.Request.Cancelled.Name, n.Request.Bytes.Name, n.Request.Completion.Name, n.Request.State.Name, n.Request.Persistent.Name)
	// The callback is followed by its data and the owning object.
	request := d.sizeOf("ompi_request_t")
	d.Place(n.Request.Callback.Name, request-3*word)
	d.Place(n.Sync.Needed.Name, 0)

	p := n.PMLRequest
	convertor := d.Sequence(request, p.Finished.Name, p.Freed.Name, p.Kind.Name, p.Communicator.Name, p.Datatype.Name)
	end := d.Sequence(convertor+d.sizeOf("opal_convertor_t"), p.Buffer.Name, p.Count.Name, p.Peer.Name, p.Tag.Name, p.Proc.Name, p.Sequence.Name)
	if end != d.sizeOf("mca_pml_base_request_t") {
		delete(d.Entries, p.Peer.Name)
	}
	// A send starts with the address and size of its packed data.
	d.Place(n.Send.Mode.Name, end+2*word)
}

func (d deriver) ob1() {
	n, header, mutex, list := d.n, d.sizeOf("opal_object_t"), d.sizeOf("opal_mutex_t"), d.sizeOf("opal_list_t")
	if d.sizeOf("mca_pml_ob1_comm_t") == 0 {
		return
	}
	// A lock and the depth of the pipeline lie between these two.
	d.Place(n.OB1Receive.Moved.Name, d.Place(n.OB1Receive.Sender.Name, d.sizeOf("mca_pml_base_recv_request_t"))+2*4)

	// A lock precedes the wildcards and another the peers. The last probed peer ends it.
	wildcards := resolve.Align(d.Place(n.OB1Communicator.Posted.Name, header), word) + mutex
	peers := d.Span(n.OB1Communicator.Wildcards.Name, wildcards, list) + mutex
	if d.Sequence(peers, n.OB1Communicator.Peers.Name, n.OB1Communicator.PeerCount.Name)+word != d.sizeOf("mca_pml_ob1_comm_t") {
		delete(d.Entries, n.OB1Communicator.Peers.Name)
	}
	// The peer's process comes first.
	receives := d.Sequence(header+word, n.Peer.Expected.Name, n.Peer.Sent.Name, n.Peer.OutOfOrder.Name)
	if d.Span(n.Peer.Unexpected.Name, d.Span(n.Peer.Receives.Name, receives, list), list) != d.sizeOf("mca_pml_ob1_comm_proc_t") {
		delete(d.Entries, n.Peer.Unexpected.Name)
	}

	// The header's size varies, so the rest is counted from the end: a segment
	// count, the range, the transport, the segments, as many buffers, and one padded byte.
	const segmentsSize = 16 * 2 * word
	item, segments := d.sizeOf("opal_free_list_item_t"), d.sizeOf("mca_pml_ob1_recv_frag_t")-word-2*segmentsSize
	d.Span(n.Fragment.Header.Name, item, segments-3*word-item)
	d.Place(n.Fragment.Range.Name, segments-2*word)
	d.Span(n.Fragment.Segments.Name, segments, segmentsSize)
	d.Sequence(0, n.Segment.Data.Name, n.Segment.Length.Name)
	// Flags and the communicator's index fill the gap after the type.
	d.Sequence(0, n.Header.Type.Name, n.Header.Source.Name, n.Header.Tag.Name, n.Header.Sequence.Name, n.Header.Bytes.Name, n.Header.Sender.Name)
	d.eagerHeaderLength()
}

// eagerHeaderLength is 14, or 16 in heterogeneous builds. Nothing in memory tells
// which, but the handler of eager messages starts by comparing a segment's length with it.
func (d deriver) eagerHeaderLength() {
	handler, _ := d.img.Lookup("mca_pml_ob1_recv_frag_callback_match")
	var holder x86asm.Arg
	for inst := range amd64.Sweep(d.img, handler.Address, 512) {
		mem, _ := inst.Memory()
		readsLength := mem.Disp == d.Entries[d.n.Segment.Length.Name].Offset && mem.Base != x86asm.RSP && inst.MemBytes == word
		// A compiler may test "below n" as "at most n-1".
		if limit, _ := inst.Immediate(); inst.Op == x86asm.CMP && (readsLength || inst.Args[0] == holder) && limit >= 13 && limit <= 16 {
			d.Constant(d.n.EagerHeaderLength.Name, resolve.Align(limit, 2))
			return
		}
		if inst.Op == x86asm.MOV && readsLength {
			holder = inst.Args[0]
		} else if inst.Args[0] == holder {
			holder = nil
		}
	}
}

func (d deriver) nonblocking() {
	n, list := d.n, d.sizeOf("opal_list_t")
	// The active list follows the component's pool of requests.
	component, _ := d.img.Lookup("mca_coll_libnbc_component")
	const searched = 1024
	if class, ok := d.findClass(d.read(component.Address, component.SizeUpTo(searched)), "opal_free_list_t"); ok {
		d.Span(n.NBCComponent.Active.Name, class-d.Entries[n.Object.Class.Name].Offset+d.sizeOf("opal_free_list_t"), list)
	}
	// A row offset and a flag precede the tag, and three pointers end the request.
	if base := d.sizeOf("ompi_coll_base_nbc_request_t"); base+8*word == d.sizeOf("ompi_coll_libnbc_request_t") {
		d.Sequence(d.Place(n.NBC.Communicator.Name, base)+word+4, n.NBC.Tag.Name, n.NBC.StepCount.Name, n.NBC.Steps.Name)
	}
	// A step is a list item, a callback, its requests and their count.
	if step, item := d.sizeOf("ompi_comm_request_item_t"), d.sizeOf("opal_list_item_t"); step > item+2*word {
		d.Span(n.CommRequest.Schedule.Name, d.sizeOf("ompi_comm_request_t")-list, list)
		d.Span(n.CommStep.Requests.Name, item+word, step-item-2*word)
	}
}
