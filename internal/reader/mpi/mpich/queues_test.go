package mpich

import (
	"errors"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

func eachDevice(t *testing.T, test func(*testing.T, *fake)) {
	for _, build := range []string{ch3Build, ch4Build} {
		t.Run(build, func(t *testing.T) { test(t, newFake(t, build)) })
	}
}

func TestReceivesComeInTheOrderOfTheirLinks(t *testing.T) {
	eachDevice(t, func(t *testing.T, p *fake) {
		second := p.postReceive(-2, -1)
		first := p.postReceive(2, 11)
		p.put(first, p.Request.Next.Entry, int64(second))
		receives, err := p.worldReceives()
		var got []mpi.Envelope
		for _, receive := range receives {
			got = append(got, receive.Envelope)
		}
		want := []mpi.Envelope{
			{Peer: 2, PeerWorld: 2, Tag: 11, Bytes: 24},
			{Peer: mpi.Any, PeerWorld: mpi.Any, Tag: mpi.Any, Bytes: 24},
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}

func TestAReceiveThatIsHandedOverToItsMessageIsShownOnce(t *testing.T) {
	p := newFake(t, ch4Build)
	extensionOf := func(req target.Address) target.Address { return layout.At(p, req).Pointer(p.CH4.Extension) }
	receive := p.postReceive(2, 11)
	p.put(receive, p.CH4.Datatype.Entry, 0)
	p.put(extensionOf(receive), p.Extension.Flags.Entry, inProgressFlag)
	message := p.postReceive(2, 11)
	p.put(extensionOf(message), p.Extension.Flags.Entry, matchedFlag)
	p.put(extensionOf(message).Add(word), p.Extension.Sender.Entry, int64(receive))
	receives, err := p.worldReceives()
	if err != nil || len(receives) != 1 || receives[0].Request != message {
		t.Errorf("got %+v, %v", receives, err)
	}
}

func TestAMessageOfAFreedCommunicatorIsLeftOutOfASmallerOneWithItsID(t *testing.T) {
	for sender, want := range map[int64]error{fakeJobSize - 1: nil, fakeJobSize: mpi.ErrPartial} {
		p := newFake(t, ch3Build)
		later := p.newCommunicator()
		p.setMembers(later, fakeRank, 1)
		message := p.postReceive(sender, 11)
		p.put(message, p.Request.Communicator.Entry, 0)
		p.put(message, p.CH3.Context.Entry, 64)
		messages, err := reader.Collect(p.open().Unexpected(mpi.Communicator{Address: later}))
		if len(messages) > 0 || !errors.Is(err, want) {
			t.Errorf("from rank %d: got %+v, %v", sender, messages, err)
		}
	}
}

func TestAFreedRequestIsLeftOutWhateverItHolds(t *testing.T) {
	eachDevice(t, func(t *testing.T, p *fake) {
		req := p.postReceive(2, 11)
		p.put(req, p.Object.Next.Entry, int64(layout.At(p, p.requestPool).Pointer(p.Allocator.Free)))
		p.put(p.requestPool, p.Allocator.Free.Entry, int64(req))
		if receives, err := p.worldReceives(); len(receives) > 0 || err != nil {
			t.Errorf("got %+v, %v", receives, err)
		}
	})
}

func TestACircularFreeListIsDamage(t *testing.T) {
	p := newFake(t, ch4Build)
	head := layout.At(p, p.requestPool).Pointer(p.Allocator.Free)
	p.put(head, p.Object.Next.Entry, int64(head))
	if _, err := p.worldReceives(); !errors.Is(err, mpi.ErrInconsistent) {
		t.Errorf("got %v", err)
	}
}

func TestAnImpossibleValueMakesTheQueuePartialAndHidesOnlyItsRequest(t *testing.T) {
	cases := []struct {
		build, member string
		value         int64
	}{
		{build: ch3Build, member: "MPIDI_Request.match.parts.rank", value: fakeJobSize},
		{build: ch3Build, member: "MPIDI_Request.match.parts.tag", value: -7},
		{build: ch3Build, member: "MPIDI_Request.match.parts.context_id", value: 16},
		{build: ch3Build, member: "MPIDI_Request.user_count", value: -1},
		{build: ch3Build, member: "MPIDI_Request.datatype", value: 0},
		// The state says "matched", but the status has another sender.
		{build: ch3Build, member: "MPIDI_Request.state", value: 1},
		{build: ch4Build, member: "MPIR_Request.status.MPI_SOURCE", value: -5},
		{build: ch4Build, member: "MPIR_Request.status.MPI_TAG", value: -7},
		{build: ch4Build, member: "MPIR_Request.comm", value: 0},
		{build: ch4Build, member: "MPIDI_Devreq_t.ch4.am.u.context_id", value: 16},
		{build: ch4Build, member: "MPIDI_Devreq_t.ch4.am.datatype", value: 0},
	}
	for _, test := range cases {
		t.Run(test.member, func(t *testing.T) {
			p := newFake(t, test.build)
			p.postReceive(2, 11)
			p.put(p.postReceive(3, 12), p.table.Entries[test.member], test.value)
			receives, err := p.worldReceives()
			if !errors.Is(err, mpi.ErrPartial) || len(receives) != 1 || receives[0].Tag != 11 {
				t.Errorf("got %+v, %v", receives, err)
			}
		})
	}
}

func TestLinksThatFormNoQueueMakeItPartial(t *testing.T) {
	twoTails := newFake(t, ch3Build)
	twoTails.postReceive(2, 11)
	twoTails.postReceive(2, 12)
	circle := newFake(t, ch4Build)
	req := circle.postReceive(2, 11)
	circle.put(req, circle.Request.Next.Entry, int64(req))
	for name, p := range map[string]*fake{"two tails": twoTails, "circle": circle} {
		if _, err := p.worldReceives(); !errors.Is(err, mpi.ErrPartial) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestAPendingReceiveThatNoQueueShowsMakesItPartial(t *testing.T) {
	p := newFake(t, ch4Build)
	p.put(p.postReceive(2, 11), p.CH4.Type.Entry, 0)
	if _, err := p.worldReceives(); !errors.Is(err, mpi.ErrPartial) {
		t.Errorf("got %v", err)
	}
}

func TestARequestJustTakenFromThePoolIsNoFault(t *testing.T) {
	eachDevice(t, func(t *testing.T, p *fake) {
		free := layout.At(p, p.requestPool).Follow(p.Allocator.Free)
		p.put(p.requestPool, p.Allocator.Free.Entry, int64(free.Pointer(p.Object.Next)))
		if receives, err := p.worldReceives(); len(receives) > 0 || err != nil {
			t.Errorf("got %+v, %v", receives, err)
		}
	})
}

func TestAStepOfACollectiveCannotBeTakenForTheUsers(t *testing.T) {
	p := newFake(t, ch3Build)
	p.put(p.postReceive(2, 14), p.CH3.Context.Entry, 1)
	receives, err := p.worldReceives()
	if err != nil || len(receives) != 1 {
		t.Fatalf("got %+v, %v", receives, err)
	}
	if step := receives[0]; !step.Internal || step.Tag >= 0 {
		t.Errorf("got %+v", step)
	}
}

func TestInterleavingKeepsTheOrderOfBothQueues(t *testing.T) {
	ops := make([]*operation, 5)
	for i := range ops {
		ops[i] = &operation{}
	}
	wildcard := ops[2]
	merged := interleave([]*operation{ops[1], wildcard, ops[4]}, []*operation{ops[0], wildcard, ops[3]})
	if !slices.Equal(merged, ops) {
		t.Errorf("got %v, want %v", merged, ops)
	}
}

func TestOnlyACertainWaitMarksItsOperation(t *testing.T) {
	var ops []*operation
	for request := range target.Address(4) {
		ops = append(ops, &operation{Operation: mpi.Operation{Kind: mpi.Receive, Request: request}})
	}
	markAwaited(ops, &mpicall.Set{Certain: true, List: []mpi.Call{
		{Inner: "MPI_Wait", Awaits: mpi.Awaited{Requests: []target.Address{0}}},
		{Inner: "MPI_Recv", Awaits: mpi.Awaited{Requests: []target.Address{1, 2}, Any: true}},
	}})
	for i, want := range []mpi.Answer{mpi.Inferred, 0, 0, mpi.No} {
		if ops[i].Awaited != want {
			t.Errorf("operation %d is %q, want %q", i, ops[i].Awaited, want)
		}
	}
}

func TestATagWordOfUCXIsUnpacked(t *testing.T) {
	codec, _ := newUCXCodec(bindFields(builtInTable(t, "debian-mpich")))
	entry := transport.NewEntry(mpi.Receive, 0x0120_0003_0000_0015)
	if got, ok := codec.Decode(entry); !ok || got != (transport.Envelope{Context: 0x120, Sender: 3, Tag: 21}) {
		t.Errorf("got %+v, %v", got, ok)
	}
	entry.Mask = 0xffff_0000_9000_0000
	if got, _ := codec.Decode(entry); got.Sender != mpi.Any || got.Tag != mpi.Any {
		t.Errorf("the wildcards gave %+v", got)
	}
	if got, ok := codec.Decode(transport.NewEntry(mpi.Receive, 1<<31)); ok {
		t.Errorf("a word with a reserved bit gave %+v", got)
	}
}
