package snapshot_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// rankOfWorld is a snapshot of rank 1 of a world of two, with a receive from rank 1 of another world, if one is named.
func rankOfWorld(t *testing.T, world, other string) *snapshot.Snapshot {
	var b snapshot.Builder
	empty := snapshot.Queue{Outcome: &snapshot.Outcome{State: snapshot.Complete}}
	comm := snapshot.Communicator{ID: "4", Rank: 1, Remote: snapshot.NoGroup}
	comm.Sends = empty
	comm.Receives = empty
	comm.Unexpected = empty
	comm.Local = b.Group(&mpi.Group{Runs: []mpi.Run{{Count: 2, Stride: 1}}})
	if other != "" {
		remote := &mpi.Group{}
		remote.AppendForeign(other, 0)
		remote.AppendForeign(other, 1)
		comm.Remote = b.Group(remote)
		comm.Receives.Items = []mpi.Operation{{Envelope: mpi.Envelope{Peer: 1, PeerWorld: mpi.Unknown}}}
	}
	state := &snapshot.MPI{Info: mpi.Info{World: world}, Communicators: []snapshot.Communicator{comm}}
	err := b.AddPass([]snapshot.Process{{Rank: 1, JobSize: 2, Job: "job " + world, State: snapshot.Frozen, MPI: state}})
	if err != nil {
		t.Fatal(err)
	}
	return b.Snapshot()
}

func savedPair(t *testing.T) *snapshot.Snapshot {
	merged, err := snapshot.Merge(rankOfWorld(t, "10", "9"), rankOfWorld(t, "9", "10"))
	var file bytes.Buffer
	if err != nil || merged.Write(&file) != nil {
		t.Fatal("cannot merge and save:", err)
	}
	read, err := snapshot.Read(&file)
	if err != nil {
		t.Fatal(err)
	}
	return read
}

func TestConnectedWorldsMergeAndKeepTheirOwnRanks(t *testing.T) {
	s := savedPair(t)
	if diff := cmp.Diff([]snapshot.World{{Name: "job 9", Size: 2}, {Name: "job 10", Size: 2}}, s.Worlds()); diff != "" {
		t.Errorf("worlds (-want +got):\n%s", diff)
	}
	if s.Size() != 2 || !cmp.Equal(s.MissingRanks(), []int{0}) {
		t.Errorf("the first world has %d ranks, and lacks %v", s.Size(), s.MissingRanks())
	}
	for _, p := range s.Latest() {
		comm := &p.MPI.Communicators[0]
		if peer := comm.Receives.Items[0].PeerWorld; p.Rank != 1 || peer != mpi.Unknown {
			t.Errorf("rank %v receives from %v", p.Rank, peer)
		}
	}
}

func TestUnitedWorldsReachEachOther(t *testing.T) {
	united := savedPair(t).United()
	join := united.Join()
	processes := united.Latest()
	for number, p := range processes {
		other := &processes[1-number]
		comm := &p.MPI.Communicators[0]
		if world, rank := snapshot.SplitRank(p.Rank); world != number || rank != 1 {
			t.Errorf("process %d is rank %v of world %d", number, rank, world)
		}
		if comm.Receives.Items[0].PeerWorld != other.Rank || join.Counterpart(comm, 1) != &other.MPI.Communicators[0] {
			t.Errorf("process %d does not reach the other", number)
		}
	}
	if united.Size() != 4 || len(united.MissingRanks()) != 2 || united.United() != united {
		t.Errorf("it has %d ranks, and lacks %v", united.Size(), united.MissingRanks())
	}
}

func TestWorldsThatNothingConnectsAreRefused(t *testing.T) {
	_, err := snapshot.Merge(rankOfWorld(t, "1", "2"), rankOfWorld(t, "3", ""))
	if !errors.Is(err, snapshot.ErrDifferentJobs) {
		t.Errorf("the error is %v", err)
	}
}

func TestAWorldThatIsOnlyNamedIsUnread(t *testing.T) {
	s := rankOfWorld(t, "1", "2")
	if diff := cmp.Diff(map[string]int{"2": 2}, s.UnreadWorlds()); diff != "" || s.United() != s {
		t.Errorf("it must stay a job of one world (-want +got):\n%s", diff)
	}
}
