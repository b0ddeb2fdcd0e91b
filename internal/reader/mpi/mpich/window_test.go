package mpich

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// fakeWindow is a window of ch4 on the world. It has granted an exclusive lock, for which rank 3 waits, and it holds
// a lock on rank 2.
type fakeWindow struct {
	*fake
	device target.Address
	queued target.Address
	record target.Address
}

func (p *fake) putInt(object target.Address, offset, value int64) {
	p.put(object, layout.Entry{Offset: offset, Size: 4}, value)
}

func (p *fake) putPointer(object target.Address, offset int64, value target.Address) {
	p.put(object, layout.Entry{Offset: offset, Size: word}, int64(value))
}

func newFakeWindow(t *testing.T) fakeWindow {
	const size, communicatorOffset, exclusive = 1024, 96, 234
	p := newFake(t, ch4Build)
	pool := p.newPool(windowKind, size, 1)
	member := layout.At(p, pool).Pointer(p.Allocator.Free).Add(communicatorOffset)
	p.putPointer(pool, p.Allocator.Free.Offset, 0)
	p.putPointer(member, 0, p.world)
	p.putInt(member, windowFlavorOffset, 1)
	p.putInt(member, windowModelOffset, 2)

	w := fakeWindow{fake: p, device: member.Add(windowDeviceOffset), queued: p.allocate(16), record: p.allocate(88)}
	p.putInt(w.device, ch4WindowIDOffset, 1)
	p.putInt(w.device, ch4HoldersOffset, 1)
	p.putInt(w.device, ch4GrantedKindOffset, exclusive)
	p.putPointer(w.device, ch4LockQueueOffset, w.queued)
	p.putPointer(w.device, ch4LockQueueTailOffset, w.queued)
	p.putInt(w.queued, ch4QueuedRankOffset, 3)
	p.putPointer(w.device, ch4EarliestTargetsOffset+2*word, w.record)
	p.putPointer(w.record, ch4TargetKeyOffset, w.record.Add(ch4TargetRankOffset))
	p.putInt(w.record, ch4TargetRankOffset, 2)
	p.putInt(w.record, ch4TargetLockedOffset, 1)
	return w
}

func (w fakeWindow) read() *mpi.Window { return w.open().Window(mpi.Communicator{Address: w.world}) }

func TestALockThatWasOnlyPromisedIsNotHeld(t *testing.T) {
	w := newFakeWindow(t)
	want := &mpi.Window{
		Known:   true,
		Locks:   []mpi.WindowLock{{Target: 2}},
		Service: &mpi.WindowService{Holders: 1, Granted: mpi.Exclusive, Queued: []mpi.Value{3}},
	}
	if diff := cmp.Diff(want, w.read()); diff != "" {
		t.Errorf("the window (-want +got):\n%s", diff)
	}
	w.putInt(w.record, ch4TargetAssertionsOffset, noCheckMode)
	if locks := w.read().Locks; len(locks) > 0 {
		t.Errorf("it holds %v", locks)
	}
}

func TestADamagedWindowIsLeftOut(t *testing.T) {
	damages := map[string]func(w fakeWindow){
		"being made":             func(w fakeWindow) { w.putInt(w.device, ch4WindowIDOffset, 0) },
		"no such epoch":          func(w fakeWindow) { w.putInt(w.device, ch4AccessTypeOffset, 7) },
		"exposure without group": func(w fakeWindow) { w.putInt(w.device, ch4ExposureTypeOffset, ch4PostEpoch) },
		"group that is none":     func(w fakeWindow) { w.putPointer(w.device, ch4PostGroupOffset, w.self) },
		"no such kind":           func(w fakeWindow) { w.putInt(w.device, ch4GrantedKindOffset, 1) },
		"circle in the queue":    func(w fakeWindow) { w.putPointer(w.queued, 0, w.queued) },
		"queue without tail":     func(w fakeWindow) { w.putPointer(w.device, ch4LockQueueTailOffset, 0) },
		"origin is no member":    func(w fakeWindow) { w.putInt(w.queued, ch4QueuedRankOffset, fakeJobSize) },
		"circle of targets":      func(w fakeWindow) { w.putPointer(w.record, ch4TargetNextOffset, w.record) },
		"unreadable target":      func(w fakeWindow) { w.putPointer(w.record, ch4TargetNextOffset, 1<<40) },
	}
	for name, damage := range damages {
		w := newFakeWindow(t)
		damage(w)
		if got := w.read(); got != nil {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
