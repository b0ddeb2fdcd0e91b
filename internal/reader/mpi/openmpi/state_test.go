package openmpi

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

func TestAnOpenSessionKeepsAProcessRunning(t *testing.T) {
	for _, test := range []struct {
		state, instances int32
		want             mpi.Phase
	}{
		{state: 0, want: mpi.NotInitialized},
		{state: 0, instances: 1, want: mpi.Running},
		{state: 1, instances: 1, want: mpi.Initializing},
		{state: 2, want: mpi.Running},
		{state: 3, want: mpi.Running},
		{state: 4, instances: 1, want: mpi.Finalizing},
		{state: 4, instances: 2, want: mpi.Running},
		{state: 5, want: mpi.Finalized},
		{state: 5, instances: 1, want: mpi.Running},
		{state: 6, want: ""},
	} {
		if got := phaseOf(test.state, test.instances); got != test.want {
			t.Errorf("%+v gave %q", test, got)
		}
	}
}

func TestTheInnermostSyncObjectOnTheThreadsOwnStackCounts(t *testing.T) {
	frames := []stack.Frame{{SP: 0x100, CFA: 0x200}, {SP: 0x200, CFA: 0x300}}
	search := syncSearch{frames: frames, requests: map[target.Address]bool{}}
	search.consider(0xa, 0x280)
	search.consider(0xb, 0x180)
	search.consider(0xc, 0x280)
	search.consider(0xd, 0x180)
	search.consider(0xe, 0x80)
	if diff := cmp.Diff(map[target.Address]bool{0xb: true, 0xd: true}, search.requests); diff != "" {
		t.Error(diff)
	}
	if search.owner != &frames[0] {
		t.Errorf("its frame is %+v", search.owner)
	}
}

func TestAnOpenRequestIsUnawaitedOnlyIfEveryWaitIsKnown(t *testing.T) {
	for certain, wantOpen := range map[bool]mpi.Answer{true: mpi.No, false: 0} {
		r := newHeap(t).openWithReversed(t)
		r.collectives = &collectiveSet{byAddress: map[target.Address]mpi.Collective{
			0xc: {Awaits: mpi.Awaited{Requests: []target.Address{1}}},
		}}
		pending := mpi.Operation{Status: mpi.Pending}
		r.requests.byAddress = map[target.Address]*request{
			1: {Operation: pending},
			2: {Operation: pending, completion: 0x7000},
			3: {Operation: pending},
			4: {Operation: mpi.Operation{Status: mpi.Complete}},
		}
		waitsForCollective := mpi.Call{Awaits: mpi.Awaited{Requests: []target.Address{0xc}}}
		r.markAwaited(&mpicall.Set{Certain: certain, List: []mpi.Call{waitsForCollective}})
		for address, want := range map[target.Address]mpi.Answer{1: mpi.Yes, 2: mpi.Yes, 3: wantOpen, 4: mpi.No} {
			if got := r.requests.byAddress[address].Awaited; got != want {
				t.Errorf("certain %t: request %v is marked %v, not %v", certain, address, got, want)
			}
		}
	}
}

func TestALockThatIsStillAwaitedIsNotHeld(t *testing.T) {
	first := mpi.WindowLock{Target: 0, Kind: mpi.Shared}
	second := mpi.WindowLock{Target: 1, Kind: mpi.Exclusive}
	for _, test := range []struct {
		wanted mpi.Value
		want   mpi.Window
	}{
		{wanted: 0, want: mpi.Window{Known: true, Locks: []mpi.WindowLock{second}}},
		{wanted: mpi.Any, want: mpi.Window{Known: true, Locks: []mpi.WindowLock{first}}},
		{wanted: mpi.Unknown, want: mpi.Window{Known: false, Locks: []mpi.WindowLock{first, second}}},
	} {
		w := &window{Window: mpi.Window{Known: true, Locks: []mpi.WindowLock{first, second}}}
		withdrawSMLock(w, mpi.WindowLock{Target: test.wanted})
		if diff := cmp.Diff(test.want, w.Window); diff != "" {
			t.Errorf("waiting for %v: %s", test.wanted, diff)
		}
	}
}
