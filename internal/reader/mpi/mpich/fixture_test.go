package mpich

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

const (
	fakeStart target.Address = 1 << 20
	fakeSize                 = 64 << 10
	// The process is rank fakeRank of fakeJobSize.
	fakeRank     = 1
	fakeJobSize  = 4
	fakeRequests = 6
	// The handles of mpi.h.
	mpiInt    = 0x4c000405
	mpiDouble = 0x4c00080b
)

// fake is the memory of a process after MPI_Init, laid out by one of the built-in tables.
type fake struct {
	t      *testing.T
	memory []byte
	used   int64
	table  layout.Table
	*fields
	world       target.Address
	self        target.Address
	nullReceive target.Address
	intType     target.Address
	// requestPool is the allocator of requests. All of its objects start on the free list.
	requestPool target.Address
	settings    []string
}

func (p *fake) Arch() target.Arch { return target.AMD64 }

func (p *fake) ReadMemory(into []byte, address target.Address) error {
	offset := uint64(address - fakeStart)
	if offset > fakeSize || offset+uint64(len(into)) > fakeSize {
		return target.ErrUnreadable
	}
	copy(into, p.memory[offset:])
	return nil
}

// Environment says that all ranks are on one node.
func (p *fake) Environment() []string {
	return append([]string{"PMI_SIZE=4", "MPI_LOCALNRANKS=4"}, p.settings...)
}

func (p *fake) allocate(size int64) target.Address {
	address := fakeStart.Add(p.used)
	p.used += resolve.Align(size, word)
	return address
}

func (p *fake) put(object target.Address, member layout.Entry, value int64) {
	raw := binary.LittleEndian.AppendUint64(nil, uint64(value))
	copy(p.memory[object.Add(member.Offset)-fakeStart:], raw[:member.Size])
}

func (p *fake) putText(object target.Address, member layout.Entry, text string) {
	copy(p.memory[object.Add(member.Offset)-fakeStart:], text+"\x00")
}

func builtInTable(t *testing.T, build string) layout.Table {
	t.Helper()
	text, err := tables.ReadFile("tables/" + build + ".json")
	if err != nil {
		t.Fatal(err)
	}
	read, err := layout.Read(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return read[0]
}

// The builds that a fake can stand for.
const (
	ch3Build = "mpich-4.0.3"
	ch4Build = "mpich-4.3"
)

func newFake(t *testing.T, build string) *fake {
	t.Helper()
	table := builtInTable(t, build)
	p := &fake{t: t, memory: make([]byte, fakeSize), used: 64, table: table, fields: bindFields(table)}
	p.newPool(CommunicatorKind, p.Communicator.Whole.Size, 1)
	p.newPool(DatatypeKind, p.Datatype.Whole.Size, 1)
	p.requestPool = p.newPool(RequestKind, p.Request.Whole.Size, fakeRequests)
	p.addPredefinedCommunicators()

	p.intType = p.allocate(p.Datatype.Whole.Size)
	p.put(p.intType, p.Object.Handle.Entry, mpiInt)
	p.put(p.intType, p.Datatype.Size.Entry, 4)
	p.putText(p.intType, p.Datatype.Name.Entry, "MPI_INT")
	p.put(p.allocate(p.Datatype.Whole.Size), p.Object.Handle.Entry, mpiInt+1)

	for handle := int64(0x6c000000); handle <= 0x6c000010; handle++ {
		p.nullReceive = p.allocate(p.Request.Whole.Size)
		p.put(p.nullReceive, p.Object.Handle.Entry, handle)
	}
	p.put(p.nullReceive, p.Request.Kind.Entry, 2)
	p.put(p.nullReceive, p.Request.Counter.Entry, int64(p.nullReceive)+p.Request.Counter.Offset+word)
	p.put(p.nullReceive, p.Request.Source.Entry, -1)
	p.put(p.nullReceive, p.Request.Tag.Entry, -1)
	return p
}

func (p *fake) newPool(kind ObjectKind, size, count int64) target.Address {
	allocator := p.allocate(128)
	direct := p.allocate(count * size)
	p.put(allocator, p.Allocator.Kind.Entry, int64(kind))
	p.put(allocator, p.Allocator.Size.Entry, size)
	p.put(allocator, p.Allocator.Direct.Entry, int64(direct))
	p.put(allocator, p.Allocator.DirectCount.Entry, count)
	p.put(allocator, p.Allocator.Free.Entry, int64(direct))
	p.put(allocator, layout.Entry{Offset: word, Size: 4}, 1)
	for i := range count {
		object := direct.Add(i * size)
		p.put(object, p.Object.Handle.Entry, 2<<30|int64(kind)<<26|i)
		if i+1 < count {
			p.put(object, p.Object.Next.Entry, int64(object)+size)
		}
	}
	return allocator
}

func (p *fake) addPredefinedCommunicators() {
	comm := p.Communicator
	p.world = p.allocate(comm.Whole.Size)
	p.self = p.allocate(comm.Whole.Size)
	p.put(p.world, p.Object.Handle.Entry, 0x44000000)
	p.put(p.world, p.Object.References.Entry, 1)
	p.put(p.world, comm.Rank.Entry, fakeRank)
	p.putText(p.world, comm.Name.Entry, "MPI_COMM_WORLD")
	p.setMembers(p.world, 0, fakeJobSize)
	p.put(p.self, p.Object.Handle.Entry, 0x44000001)
	p.put(p.self, comm.SendContext.Entry, 16)
	p.put(p.self, comm.ReceiveContext.Entry, 16)
	p.putText(p.self, comm.Name.Entry, "MPI_COMM_SELF")
	p.setMembers(p.self, fakeRank, 1)
}

// setMembers gives a communicator consecutive world ranks.
func (p *fake) setMembers(comm target.Address, first, size int64) {
	p.put(comm, p.Communicator.LocalSize.Entry, size)
	if p.Communicator.Map.Present {
		const offsetIntra, none = 3, 11
		p.put(comm.Add(p.Communicator.Map.Offset), p.Map.Mode.Entry, offsetIntra)
		p.put(comm.Add(p.Communicator.Map.Offset), p.Map.Offset.Entry, first)
		p.put(comm.Add(p.Communicator.LocalMap.Offset), p.Map.Mode.Entry, none)
		return
	}
	table := p.allocate(p.Table.Connections.Offset + size*word)
	p.put(comm, p.Communicator.Table.Entry, int64(table))
	for i := range size {
		connection := p.allocate(64)
		p.put(connection, p.Connection.Job.Entry, int64(fakeStart))
		p.put(connection, p.Connection.Rank.Entry, first+i)
		p.put(table.Add(i*word), p.Table.Connections.Entry, int64(connection))
	}
}

// postReceive takes a request from the pool, and makes it a pending receive of 3 doubles on the world.
func (p *fake) postReceive(peer, tag int64) target.Address {
	free := layout.At(p, p.requestPool).Follow(p.Allocator.Free)
	p.put(p.requestPool, p.Allocator.Free.Entry, int64(free.Pointer(p.Object.Next)))
	req := free.Address()
	counter := layout.Entry{Offset: p.Request.Counter.Offset + word, Size: 4}
	p.put(req, p.Request.Kind.Entry, 2)
	p.put(req, p.Request.Counter.Entry, int64(req)+counter.Offset)
	p.put(req, counter, 1)
	p.put(req, p.Request.Communicator.Entry, int64(p.world))
	if p.CH3.Tag.Present {
		p.put(req, p.CH3.Peer.Entry, peer)
		p.put(req, p.CH3.Tag.Entry, tag)
		p.put(req, p.CH3.Count.Entry, 3)
		p.put(req, p.CH3.Datatype.Entry, mpiDouble)
		return req
	}
	p.put(req, p.CH4.Type.Entry, 1)
	p.put(req, p.CH4.Extension.Entry, int64(p.allocate(256)))
	p.put(req, p.Request.Source.Entry, peer)
	p.put(req, p.Request.Tag.Entry, tag)
	p.put(req, p.CH4.Count.Entry, 3)
	p.put(req, p.CH4.Datatype.Entry, mpiDouble)
	return req
}

// open finds the roots as in a real process, and takes the layout unchecked.
func (p *fake) open() *library {
	img, err := image.New(p, &image.Files{})
	if err != nil {
		p.t.Fatal(err)
	}
	noThreads := func() ([]stack.Trace, error) { return nil, nil }
	return &library{
		Process: reader.Process{Image: img, Traces: noThreads},
		release: release{implementation: "MPICH"},
		roots:   findRoots(Segment{Start: fakeStart, Bytes: p.memory}),
		layout:  resolve.Bound[fields]{Fields: p.fields},
	}
}

func (p *fake) worldReceives() ([]mpi.Operation, error) {
	return reader.Collect(p.open().Receives(mpi.Communicator{Address: p.world}))
}
