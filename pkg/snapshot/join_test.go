package snapshot

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// pair is a job of two ranks with one communicator, of which sender is rank 0's view.
type pair struct {
	*Snapshot
	sender   *Communicator
	receiver *Communicator
}

func newPair(state State) pair {
	s := jobOf([]int{0, 1})
	s.Groups = []mpi.Group{{Runs: []mpi.Run{{Count: 2, Stride: 1}}}}
	processes := s.Latest()
	for rank := range processes {
		processes[rank].State = state
		processes[rank].MPI.Communicators = []Communicator{{ID: "0", Rank: rank, Remote: NoGroup, Counted: true}}
	}
	return pair{Snapshot: s, sender: &processes[0].MPI.Communicators[0], receiver: &processes[1].MPI.Communicators[0]}
}

func TestMessagesInFlightAreThoseSentAndNotReceived(t *testing.T) {
	for name, c := range map[string]struct {
		state    State
		sent     uint16
		received uint16
		want     mpi.Value
	}{
		"two":                     {state: Live, sent: 5, received: 3, want: 2},
		"counters wrap":           {state: Live, sent: 1, received: 65535, want: 2},
		"the receiver has run on": {state: Live, sent: 3, received: 5, want: mpi.Unknown},
		"neither can have run on": {state: Stopped, sent: 40000, want: 40000},
	} {
		job := newPair(c.state)
		job.sender.Channels = []mpi.Channel{{Peer: 1, Sent: c.sent}}
		job.receiver.Channels = []mpi.Channel{{Peer: 0, Received: c.received}}
		if diff := cmp.Diff([]InFlight{{Count: c.want}}, job.Join().InFlight(job.receiver)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestACounterpartIsFoundAmongManyCommunicators(t *testing.T) {
	job := newPair(Live)
	state := job.Latest()[1].MPI
	state.Communicators = append(make([]Communicator, 20), *job.receiver)
	if got := job.Join().Counterpart(job.sender, 1); got != &state.Communicators[20] {
		t.Errorf("the counterpart is %+v", got)
	}
}

func pendingSend() *mpi.Operation {
	return &mpi.Operation{Kind: mpi.Send, Status: mpi.Pending, Envelope: mpi.Envelope{Peer: 1}, Request: 0x100}
}

func TestASendIsMatchedOnceAReceiveNamesIt(t *testing.T) {
	job := newPair(Live)
	job.receiver.Receives.Items = []mpi.Operation{{
		Kind:          mpi.Receive,
		Envelope:      mpi.Envelope{Peer: mpi.Any},
		Actual:        &mpi.Envelope{Peer: 0},
		SenderRequest: 0x100,
	}}
	if got := job.Join().Status(job.sender, pendingSend()); got != mpi.Matched {
		t.Errorf("the status is %v", got)
	}
}

func TestAMessageOfAnEarlierSendAtTheSameAddressIsNoPartner(t *testing.T) {
	for sequence, want := range map[mpi.Value]bool{0: true, mpi.Unknown: true, 9: false} {
		job := newPair(Live)
		job.receiver.Unexpected.Items = []mpi.Operation{{Kind: mpi.Message, SenderRequest: 0x100, Sequence: sequence}}
		if got := job.Join().Partner(job.sender, pendingSend()) != nil; got != want {
			t.Errorf("with the sequence number %v, whether it is the partner is %v", sequence, got)
		}
	}
}

func TestASendWithoutAnEnvelopeGetsThatOfItsMessage(t *testing.T) {
	job := newPair(Live)
	job.sender.Sends.Items = []mpi.Operation{{
		Envelope: mpi.Envelope{Peer: mpi.Unknown, Tag: mpi.Unknown},
		Claim:    &mpi.Claim{Count: 2, Bytes: 8, Datatype: "MPI_INT"},
		Request:  0x100,
	}}
	job.receiver.Unexpected.Items = []mpi.Operation{{Envelope: mpi.Envelope{Tag: 21, Bytes: 8}, SenderRequest: 0x100}}
	var b Builder
	must(0, b.AddPass(job.Latest()))
	want := mpi.Operation{
		Envelope: mpi.Envelope{Peer: 1, PeerWorld: 1, Tag: 21, Bytes: 8},
		Count:    2,
		Datatype: "MPI_INT",
		Inferred: true,
		Request:  0x100,
	}
	if diff := cmp.Diff(want, b.Snapshot().Latest()[0].MPI.Communicators[0].Sends.Items[0]); diff != "" {
		t.Error(diff)
	}
	if job.sender.Sends.Items[0].Peer != mpi.Unknown {
		t.Error("the list that another pass may share has changed")
	}
}

func TestAnUnreadableRankIsMissingAndAnExitedOneIsNot(t *testing.T) {
	s := jobOf([]int{0, 1})
	s.Latest()[0].JobSize = 3
	s.Latest()[0].State = Exited
	s.Latest()[1].State = Unreadable
	if diff := cmp.Diff([]int{1, 2}, s.MissingRanks()); diff != "" {
		t.Error(diff)
	}
}
