package openmpi

import (
	"encoding/binary"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/target"
)

const heapStart = 0x100000

// heap is a target in which a test makes Open MPI's objects.
type heap struct {
	memory  []byte
	symbols map[string]target.Address
	// fields are those of Debian's Open MPI 4.1.
	fields *fields
}

func newHeap(t *testing.T) *heap {
	t.Helper()
	tables, err := resolve.ReadFile(testjob.Source("format1/openmpi.layout.json"))
	if err != nil {
		t.Fatal(err)
	}
	return &heap{symbols: map[string]target.Address{}, fields: bindFields(tables[0])}
}

func (h *heap) Arch() target.Arch { return target.AMD64 }

func (h *heap) ReadMemory(p []byte, address target.Address) error {
	offset := uint64(address) - heapStart
	if offset >= uint64(len(h.memory)) || copy(p, h.memory[offset:]) < len(p) {
		return target.ErrUnreadable
	}
	return nil
}

func (h *heap) LookupSymbol(name string) (target.Address, bool) {
	address, ok := h.symbols[name]
	return address, ok
}

func (h *heap) allocate() target.Address {
	const pageSize = 4096
	h.memory = append(h.memory, make([]byte, pageSize)...)
	return target.Address(heapStart + len(h.memory) - pageSize)
}

// classAddress makes a class when it is first named.
func (h *heap) classAddress(name class) target.Address {
	if h.symbols[string(name)] == 0 {
		h.symbols[string(name)] = h.allocate()
	}
	return h.symbols[string(name)]
}

func (h *heap) newObject(name class) target.Address {
	object := h.allocate()
	h.putPointer(object, 0, h.classAddress(name))
	return object
}

func (h *heap) putPointer(object target.Address, offset int64, value target.Address) {
	binary.LittleEndian.PutUint64(h.memory[object.Add(offset)-heapStart:], uint64(value))
}

func (h *heap) putInt(object target.Address, offset int64, value int32) {
	binary.LittleEndian.PutUint32(h.memory[object.Add(offset)-heapStart:], uint32(value))
}

func (h *heap) newList(items ...target.Address) target.Address {
	f := h.fields
	list := h.newObject(listClass)
	h.putInt(list, f.List.Length.Offset, int32(len(items)))
	sentinel := list.Add(f.List.Sentinel.Offset)
	previous := sentinel
	for _, item := range append(items, sentinel) {
		h.putPointer(previous, f.ListItem.Next.Offset, item)
		h.putPointer(item, f.ListItem.Previous.Offset, previous)
		previous = item
	}
	return list
}

// open reads the heap as it is now.
func (h *heap) open(t *testing.T) *objects {
	t.Helper()
	img, err := image.New(h, &image.Files{})
	if err != nil {
		t.Fatal(err)
	}
	return newObjects(reader.Process{Image: img}, h.fields)
}
