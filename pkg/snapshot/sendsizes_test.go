package snapshot

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/mpi"
)

func synchronousOperations(peer mpi.Value, sizes []mpi.Value) []mpi.Operation {
	var list []mpi.Operation
	for _, size := range sizes {
		envelope := mpi.Envelope{Peer: peer, PeerWorld: peer, Tag: 7, Bytes: size}
		list = append(list, mpi.Operation{Envelope: envelope, Mode: mpi.Synchronous, Status: mpi.Pending})
	}
	return list
}

func TestSynchronousSendsTakeTheSizesOfTheirMessages(t *testing.T) {
	const unknown = mpi.Unknown
	tests := map[string]struct{ sends, messages, want []mpi.Value }{
		"in order":           {[]mpi.Value{unknown, 900, unknown}, []mpi.Value{4, 900, 8}, []mpi.Value{4, 900, 8}},
		"one has no message": {[]mpi.Value{unknown, unknown}, []mpi.Value{4}, []mpi.Value{unknown, unknown}},
	}
	for name, test := range tests {
		var sender, receiver Communicator
		sender.Sends.Items = synchronousOperations(1, test.sends)
		receiver.Unexpected.Items = synchronousOperations(0, test.messages)
		processes := []Process{
			{Rank: 0, MPI: &MPI{Communicators: []Communicator{sender}}},
			{Rank: 1, MPI: &MPI{Communicators: []Communicator{receiver}}},
		}
		completeSizes(processes, messageEnds{})
		var got []mpi.Value
		for _, send := range processes[0].Communicators()[0].Sends.Items {
			got = append(got, send.Bytes)
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s: -want +got:\n%s", name, diff)
		}
		if sender.Sends.Items[0].Bytes != unknown {
			t.Errorf("%s: a list that another pass may share was changed", name)
		}
	}
}
