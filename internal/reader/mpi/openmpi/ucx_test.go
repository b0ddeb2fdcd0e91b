package openmpi

import (
	"errors"
	"math"
	"testing"

	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// The masks are those of pml_ucx_request.h.
func TestATagWordOfPMLUCXIsUnpacked(t *testing.T) {
	for _, test := range []struct {
		word, mask  uint64
		sender, tag mpi.Value
	}{
		{word: 0x00000b_00002_00003, mask: math.MaxUint64, sender: 2, tag: 11},
		{word: 0xfffff0_00002_00003, mask: math.MaxUint64, sender: 2, tag: -16},
		{word: 0x000000_00002_00003, mask: 0x800000_fffff_fffff, sender: 2, tag: mpi.Any},
		{word: 0x00000b_fffff_00003, mask: 0xffffff_00000_fffff, sender: mpi.Any, tag: 11},
		{word: 0x000000_fffff_00003, mask: 0x800000_00000_fffff, sender: mpi.Any, tag: mpi.Any},
	} {
		got, ok := newUCXCodec().Decode(transport.Entry{Word: test.word, Mask: test.mask})
		want := transport.Envelope{Context: 3, Sender: test.sender, Tag: test.tag}
		if !ok || got != want {
			t.Errorf("%#x with the mask %#x gave %+v (%t)", test.word, test.mask, got, ok)
		}
	}
}

func (h *heap) openUCX(t *testing.T) *pmlUCX {
	comm := reversed()
	return &pmlUCX{
		library: h.openWithReversed(t),
		codec:   newUCXCodec(),
		byID:    map[string]mpi.Communicator{comm.ID: comm},
	}
}

func TestAnEntryOfUCXIsFiledUnderItsCommunicator(t *testing.T) {
	p := newHeap(t).openUCX(t)
	for _, entry := range []transport.Entry{
		transport.NewEntry(mpi.Receive, 0x00000b_00000_00003),
		transport.NewEntry(mpi.Send, 0x000015_00002_00003),
		// These are of a communicator that does not exist, and from a rank that is not this one.
		transport.NewEntry(mpi.Receive, 0x00000b_00000_00004),
		transport.NewEntry(mpi.Send, 0x000015_00001_00003),
	} {
		entry.Bytes = 12
		if err := p.addEntry(p.requests, entry); err != nil {
			t.Fatal(err)
		}
	}
	q := p.requests.byCommunicator[reversed().Address]
	wantReceive := mpi.Envelope{Peer: 0, PeerWorld: 2, Tag: 11, Bytes: 12}
	if len(q.receives) != 1 || q.receives[0].Envelope != wantReceive {
		t.Errorf("the receives are %+v", operations(q.receives))
	}
	wantSend := mpi.Envelope{Peer: mpi.Unknown, PeerWorld: mpi.Unknown, Tag: 21, Bytes: 12}
	if len(q.sends) != 1 || q.sends[0].Envelope != wantSend {
		t.Errorf("the sends are %+v", operations(q.sends))
	}
}

func TestAnEntryThatPMLUCXCannotHaveMadeIsRefused(t *testing.T) {
	for name, entry := range map[string]transport.Entry{
		"a rank too high":  {Word: 0x00000b_00003_00003, Mask: math.MaxUint64},
		"any communicator": {Word: 0x00000b_00000_00003, Mask: 0xffffff_fffff_00000},
		"half a sender":    {Word: 0x00000b_00000_00003, Mask: 0xffffff_000ff_fffff},
		"half a tag":       {Word: 0x00000b_00000_00003, Mask: 0x8000ff_fffff_fffff},
	} {
		p := newHeap(t).openUCX(t)
		entry.Kind = mpi.Receive
		if err := p.addEntry(p.requests, entry); !errors.Is(err, mpi.ErrInconsistent) {
			t.Errorf("%s gave the error %v", name, err)
		}
	}
}

func TestOnlyTheBlockingFunctionsOfPMLUCXWait(t *testing.T) {
	for symbol, want := range map[string]mpi.Kind{
		"mca_pml_ucx_recv":            mpi.Receive,
		"mca_pml_ucx_send_nbr":        mpi.Send,
		"mca_pml_ucx_mprobe":          mpi.Probe,
		"mca_pml_ucx_irecv":           0,
		"mca_pml_ucx_send_completion": 0,
		"mca_pml_ob1_recv":            0,
	} {
		if got := ucxBlockingKind(symbol); got != want {
			t.Errorf("%s waits for %v, not %v", symbol, got, want)
		}
	}
}
