package ofi

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// senderInData is Open MPI's word where the provider has addresses and data.
func senderInData() TagWord {
	return TagWord{
		Context:         transport.Bits{Shift: 34, Width: 30},
		Tag:             transport.Bits{Width: 32},
		SenderInData:    transport.Bits{Width: 32},
		SignedTag:       true,
		Protocols:       1 << 32,
		Synchronous:     1 << 32,
		Acknowledgement: 1 << 33,
	}
}

// senderInWord is that of MPICH 5.0 on rxm.
func senderInWord() TagWord {
	return TagWord{
		Context:         transport.Bits{Shift: 42, Width: 16},
		Sender:          transport.Bits{Shift: 19, Width: 23},
		Tag:             transport.Bits{Width: 19},
		Protocols:       0b11 << 61,
		Synchronous:     1 << 61,
		Acknowledgement: 1 << 58,
	}
}

func receiveOf(tag, ignore uint64, address mpi.Value) transport.Entry {
	receive := transport.NewEntry(mpi.Receive, tag)
	receive.Mask = ^ignore
	receive.Address = address
	return receive
}

func TestTagWordsAreUnpacked(t *testing.T) {
	message := transport.NewEntry(mpi.Message, 3<<34|1<<32|0xfffffff4)
	message.HasData = true
	message.Data = 5
	matched := asMatched(receiveOf(3<<42, 0, mpi.Any))
	matched.Mask = unknownMask
	tests := map[string]struct {
		word  TagWord
		entry transport.Entry
		want  transport.Envelope
	}{
		"a synchronous message of the library's own": {
			senderInData(), message, transport.Envelope{Context: 3, Sender: 5, Tag: -12, Synchronous: true},
		},
		"an address is no rank": {
			senderInData(), receiveOf(3<<34, 1<<32, 2), transport.Envelope{Context: 3, Sender: mpi.Unknown},
		},
		"any address and any tag": {
			senderInData(), receiveOf(3<<34, 1<<32|0x7fffffff, mpi.Any),
			transport.Envelope{Context: 3, Sender: mpi.Any, Tag: mpi.Any},
		},
		"the word outranks the address": {
			senderInWord(), receiveOf(3<<42|2<<19|7, 0b11<<61, mpi.Any),
			transport.Envelope{Context: 3, Sender: 2, Tag: 7},
		},
		"any sender in the word": {
			senderInWord(), receiveOf(3<<42|7, 0b11<<61|0x7fffff<<19, mpi.Any),
			transport.Envelope{Context: 3, Sender: mpi.Any, Tag: 7},
		},
		"an acknowledgement": {
			senderInWord(), receiveOf(1<<58|3<<42|7, 0, 2),
			transport.Envelope{Context: 3, Tag: 7, Acknowledgement: true},
		},
		"without a mask, 0 may be a wildcard": {
			senderInWord(), matched, transport.Envelope{Context: 3, Sender: mpi.Unknown, Tag: mpi.Unknown},
		},
	}
	for name, test := range tests {
		got, isValid := test.word.Decode(test.entry)
		if diff := cmp.Diff(test.want, got); diff != "" || !isValid {
			t.Errorf("%s: valid %v, -want +got:\n%s", name, isValid, diff)
		}
	}
}

func TestAWordThatIsPackedInAnotherWayIsRefused(t *testing.T) {
	for name, receive := range map[string]transport.Entry{
		"other bits of protocols": receiveOf(7, 0b11<<54, mpi.Any),
		"a wider tag":             receiveOf(0, 0b11<<61|0xfffff, mpi.Any),
		"an unknown protocol":     receiveOf(1<<59|7, 0b11<<61, mpi.Any),
	} {
		if envelope, isValid := senderInWord().Decode(receive); isValid {
			t.Errorf("%s gives %+v", name, envelope)
		}
	}
}
