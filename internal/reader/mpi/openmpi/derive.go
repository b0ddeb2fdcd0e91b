package openmpi

import (
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
)

// deriver works a layout out from the target, and leaves out what does not add up.
//
// Every class records its size, so a structure whose members are known in order can be laid out whatever options
// changed the objects embedded in it. Such members are assumed: they are written out as the headers of Open MPI 4.1
// and 5.0 have them. Where the order itself varies, the predefined objects show it, and the member is measured.
type deriver struct {
	resolve.Builder
	// objects has fields with names, but no values.
	*objects
}

// intSize is that of a C int, and of an enum.
const intSize = 4

func derive(process reader.Process) resolve.Builder {
	d := deriver{
		Builder: resolve.NewBuilder(declarations()),
		objects: newObjects(process, bindFields(layout.Table{})),
	}
	d.structureSizes()
	d.classes()
	d.lists()
	d.pointerArrays()
	d.freeLists()
	d.processes()
	d.datatypes()
	d.communicators()
	d.requests()
	d.pmlRequests()
	d.ob1()
	d.cm()
	d.nonblockingCollectives()
	d.collComponents()
	d.partitionedRequests()
	d.communicatorRequests()
	d.files()
	d.windows()
	return d.Builder
}

// soFar reads through what has been derived up to now.
func (d deriver) soFar() *objects {
	return newObjects(d.Process, bindFields(layout.Table{Entries: d.Entries}))
}

// subclass starts a structure behind its first member, which is an object of the parent class.
func (d deriver) subclass(typeName, parent string) *resolve.Struct {
	s := d.Assumed(typeName)
	s.Skip("super", d.sizeOf(parent))
	return s
}

// fromEnd starts at a structure's last members, which take the given number of bytes.
func (d deriver) fromEnd(typeName string, size int64) *resolve.Struct {
	return d.Assumed(typeName).At(d.sizeOf(typeName) - size)
}

func (d deriver) structureSizes() {
	for _, declared := range declarations() {
		if declared.Kind != layout.Structure {
			continue
		}
		if size := d.sizeOf(declared.Name); size > 0 {
			d.MeasuredSpan(declared.Name, 0, size)
		}
	}
}

// classes follows opal/class/opal_object.h.
func (d deriver) classes() {
	f := d.fields
	s := d.Assumed("opal_class_t")
	s.Skip("cls_name", word)
	s.Member(f.Class.Parent.Name)
	s.Skip("cls_construct", word)
	s.Skip("cls_destruct", word)
	s.Skip("cls_initialized", intSize)
	s.Skip("cls_depth", intSize)
	s.Skip("cls_construct_array", word)
	s.Skip("cls_destruct_array", word)
	s.Member(f.Class.Size.Name)

	// A debug build puts a magic number before an object's class.
	array := d.readRaw(d.address(communicatorsSymbol), d.sizeOf("opal_object_t"))
	if offset, ok := d.findClass(array, pointerArrayClass); ok {
		d.Measured(f.Object.Class.Name, offset)
	}
}

// findEmbedded returns the offset of the first object of a class that is held in place.
func (d deriver) findEmbedded(raw rawObject, wanted class) (int64, bool) {
	offset, ok := d.findClass(raw, wanted)
	return offset - d.Entries[d.fields.Object.Class.Name].Offset, ok
}

// lists follows opal/class/opal_list.h.
func (d deriver) lists() {
	f := d.fields
	item := d.subclass("opal_list_item_t", "opal_object_t")
	item.Member(f.ListItem.Next.Name)
	item.Member(f.ListItem.Previous.Name)

	list := d.subclass("opal_list_t", "opal_object_t")
	list.Embedded(f.List.Sentinel.Name, d.sizeOf("opal_list_item_t"))
	list.Member(f.List.Length.Name)
}

// pointerArrays follows opal/class/opal_pointer_array.h.
func (d deriver) pointerArrays() {
	f := &d.fields.PointerArray
	s := d.subclass("opal_pointer_array_t", "opal_object_t")
	s.Skip("lock", d.sizeOf("opal_mutex_t"))
	s.Skip("lowest_free", intSize)
	s.Skip("number_free", intSize)
	s.Member(f.Size.Name)

	d.fromEnd("opal_pointer_array_t", word).Member(f.Slots.Name)
}

// freeLists follows opal/class/opal_free_list.h.
func (d deriver) freeLists() {
	f := &d.fields.FreeList
	s := d.subclass("opal_free_list_t", "opal_lifo_t")
	s.Skip("fl_max_to_alloc", word)
	s.Member(f.Allocated.Name)
	s.Skip("fl_num_per_alloc", word)
	s.Skip("fl_num_waiting", word)
	s.Member(f.ItemSize.Name)
	s.Member(f.Alignment.Name)
	s.Skip("fl_payload_buffer_size", word)
	s.Skip("fl_payload_buffer_alignment", word)
	s.Member(f.ItemClass.Name)
	s.Skip("fl_mpool", word)
	s.Skip("fl_rcache", word)
	s.Skip("fl_lock", d.sizeOf("opal_mutex_t"))
	s.Skip("fl_condition", d.sizeOf("opal_condition_t"))
	s.Embedded(f.Chunks.Name, d.sizeOf("opal_list_t"))
}
