package openmpi

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

func TestAnObjectIsOfItsClassAndOfThatClasssAncestors(t *testing.T) {
	h := newHeap(t)
	h.putPointer(h.classAddress(ob1ReceiveClass), h.fields.Class.Parent.Offset, h.classAddress(requestClass))
	receive := h.newObject(ob1ReceiveClass)
	request := h.newObject(requestClass)
	o := h.open(t)
	if !o.isA(o.At(receive), ob1ReceiveClass) || !o.isA(o.At(receive), requestClass) {
		t.Error("a receive is not recognised")
	}
	if o.isA(o.At(request), ob1ReceiveClass) {
		t.Error("a plain request passes for a receive")
	}
	wild := o.At(0xdead0)
	if o.isA(wild, requestClass) || wild.Err() != nil {
		t.Errorf("a wild pointer passes for a request, or its walk has failed: %v", wild.Err())
	}
}

func TestAListEndsAtItsDamage(t *testing.T) {
	for name, test := range map[string]struct {
		damage    func(h *heap, list target.Address, items []target.Address)
		wantItems int
		wantErr   error
	}{
		"none": {damage: func(*heap, target.Address, []target.Address) {}, wantItems: 3},
		"a cycle": {
			damage: func(h *heap, _ target.Address, items []target.Address) {
				h.putPointer(items[1], h.fields.ListItem.Next.Offset, items[0])
			},
			wantItems: 2,
			wantErr:   mpi.ErrInconsistent,
		},
		"a wrong length": {
			damage: func(h *heap, list target.Address, _ []target.Address) {
				h.putInt(list, h.fields.List.Length.Offset, 4)
			},
			wantItems: 3,
			wantErr:   mpi.ErrInconsistent,
		},
	} {
		h := newHeap(t)
		items := []target.Address{h.allocate(), h.allocate(), h.allocate()}
		list := h.newList(items...)
		test.damage(h, list, items)
		o := h.open(t)
		walk := o.At(list)
		var got []target.Address
		for item := range o.list(walk) {
			got = append(got, item.Address())
		}
		if !cmp.Equal(got, items[:test.wantItems]) || !errors.Is(walk.Err(), test.wantErr) {
			t.Errorf("%s gave %v and the error %v", name, got, walk.Err())
		}
	}
}

func TestASparseArrayGivesItsPointersAcrossBlocks(t *testing.T) {
	h := newHeap(t)
	array := h.allocate()
	h.allocate()
	h.allocate()
	want := map[int]target.Address{3: 0x30, 1024: 0x40}
	for i, pointer := range want {
		h.putPointer(array, int64(i)*word, pointer)
	}
	h.putPointer(array, 1025*word, 0x50)
	o := h.open(t)
	got := map[int]target.Address{}
	for i, object := range o.sparseArray(o.At(array), 1025) {
		got[i] = object.Address()
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

const ownJob = 0xabcd0001

// packedName is ompi_proc_name_to_sentinel for a job of the family 0xabcd.
func packedName(job, rank uint64) target.Address {
	return target.Address(rank<<32 | 0xabcd<<16 | job<<1 | 1)
}

func (h *heap) newGroup(members ...target.Address) target.Address {
	f := &h.fields.Group
	group := h.newObject(groupClass)
	array := h.allocate()
	h.putInt(group, f.Size.Offset, int32(len(members)))
	h.putInt(group, f.Flags.Offset, 0x4)
	h.putPointer(group, f.Members.Offset, array)
	for i, member := range members {
		h.putPointer(array, int64(i)*word, member)
	}
	return group
}

func TestAGroupsMembersAreProcessesOrPackedNames(t *testing.T) {
	h := newHeap(t)
	proc := h.newObject(procClass)
	h.putPointer(proc, h.fields.Proc.Job.Offset, 5<<32|ownJob)
	group := h.newGroup(proc, packedName(1, 3), packedName(2, 0))
	o := h.open(t)
	walk := o.At(group)
	decoded := o.readGroup(walk, processName{job: ownJob})
	got := []mpi.Value{decoded.WorldRank(0), decoded.WorldRank(1), decoded.WorldRank(2)}
	if !cmp.Equal(got, []mpi.Value{5, 3, mpi.Unknown}) || walk.Err() != nil {
		t.Errorf("the members are %v (%v)", got, walk.Err())
	}
}

func TestADamagedGroupHasNoImpossibleMember(t *testing.T) {
	h := newHeap(t)
	absurdRank := h.newGroup(packedName(1, 1<<30))
	absurdSize := h.newGroup(packedName(1, 0))
	h.putInt(absurdSize, h.fields.Group.Size.Offset, 1<<30)
	o := h.open(t)
	for _, group := range []target.Address{absurdRank, absurdSize} {
		walk := o.At(group)
		got := o.readGroup(walk, processName{job: ownJob})
		if len(got.Runs) > 0 || !errors.Is(walk.Err(), mpi.ErrInconsistent) {
			t.Errorf("the group is %+v, with the error %v", got, walk.Err())
		}
	}
}
