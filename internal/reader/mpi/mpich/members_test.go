package mpich

import (
	"errors"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

func TestEachFormOfRankMapGivesItsMembers(t *testing.T) {
	p := newFake(t, ch4Build)
	table := p.allocate(16)
	for i, value := range []int64{0, 7, 1, 2} {
		p.put(table, layout.Entry{Offset: 4 * int64(i), Size: 4}, value)
	}
	cases := map[mapForm][]mpi.Value{
		directMap:      {0, 1, 2, 3},
		offsetMap:      {5, 6, 7, 8},
		strideMap:      {5, 15, 25, 35},
		strideBlockMap: {5, 6, 15, 16},
		lookupMap:      {0, 7, 1, 2},
		manyJobsMap:    {7, mpi.Unknown},
	}
	for form, want := range cases {
		m := rankMap{form: form, ownJob: true, offset: 5, stride: 10, block: 2, table: layout.At(p, table)}
		for i := range want {
			if got := m.worldRank(i); got != want[i] {
				t.Errorf("form %d has %v as member %d, want %v", form, got, i, want[i])
			}
		}
	}
}

func TestALargeRegularGroupIsOneRun(t *testing.T) {
	const size = 1 << 20
	p := newFake(t, ch4Build)
	p.setMembers(p.world, 0, size)
	list, err := reader.Collect(p.open().Communicators())
	if err != nil || !slices.Equal(list[0].Local.Runs, []mpi.Run{{Count: size, Stride: 1}}) {
		t.Errorf("got %+v, %v", list, err)
	}
}

// newCommunicator takes the pool's only communicator, and gives it a context but no members.
func (p *fake) newCommunicator() target.Address {
	allocator := p.open().roots.allocators[CommunicatorKind][0].Add(-p.Allocator.Kind.Offset)
	comm := layout.At(p, allocator).Pointer(p.Allocator.Free)
	p.put(allocator, p.Allocator.Free.Entry, 0)
	p.put(comm, p.Communicator.ReceiveContext.Entry, 64)
	return comm
}

func TestOnlyACallThatMakesCommunicatorsExcusesOneWithoutMembers(t *testing.T) {
	for call, want := range map[string]error{"PMPI_Comm_split": nil, "PMPI_Recv": mpi.ErrPartial} {
		p := newFake(t, ch4Build)
		p.newCommunicator()
		r := p.open()
		r.Traces = func() ([]stack.Trace, error) { return []stack.Trace{{Frames: []stack.Frame{{Symbol: call}}}}, nil }
		list, err := reader.Collect(r.Communicators())
		if len(list) != 2 || !errors.Is(err, want) {
			t.Errorf("in %s there are %d communicators, and %v", call, len(list), err)
		}
	}
}

func TestAPendingCollectiveExcusesACommunicatorWithoutMembers(t *testing.T) {
	eachDevice(t, func(t *testing.T, p *fake) {
		p.newCommunicator()
		p.put(p.postReceive(2, 11), p.Request.Kind.Entry, p.CollectiveKind.Value)
		if list, err := reader.Collect(p.open().Communicators()); len(list) != 2 || err != nil {
			t.Errorf("got %+v, %v", list, err)
		}
	})
}

func TestMembersBeyondTheJobAreNotBelieved(t *testing.T) {
	p := newFake(t, ch4Build)
	p.setMembers(p.newCommunicator(), fakeRank, fakeJobSize)
	if list, err := reader.Collect(p.open().Communicators()); len(list) != 2 || !errors.Is(err, mpi.ErrPartial) {
		t.Errorf("got %+v, %v", list, err)
	}
}

func TestBothSidesOfAnIntercommunicatorHaveOneID(t *testing.T) {
	if one, other := communicatorID(48, 64), communicatorID(64, 48); one != "48.64" || other != one {
		t.Errorf("got %s and %s", one, other)
	}
}
