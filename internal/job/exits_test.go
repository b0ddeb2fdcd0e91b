package job

import (
	"testing"

	"github.com/rankscope/rankscope/internal/job/discover"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// scriptIsLeft is a node on which a process without MPI still has the rank's variables.
type scriptIsLeft struct{}

func (scriptIsLeft) MayLiveOn(_ *discover.Job, _ int, ranMPI bool) bool { return !ranMPI }

func TestTheEndOfAProcessIsThatOfItsRankOnlyIfNoOtherCanBeIt(t *testing.T) {
	for phase, want := range map[mpi.Phase]snapshot.State{
		mpi.NotInitialized: snapshot.Unreadable,
		mpi.Running:        snapshot.Exited,
	} {
		living := snapshot.Process{PID: 11, State: snapshot.Live, MPI: &snapshot.MPI{Info: mpi.Info{Phase: phase}}}
		taken := &snapshot.Snapshot{Passes: []snapshot.Pass{
			{Processes: []snapshot.Process{living}},
			{Processes: []snapshot.Process{{PID: 11, State: snapshot.Exited}}},
		}}
		scan := func() (heirFinder, error) { return scriptIsLeft{}, nil }
		newExitCheck([]discover.Job{ownJob(10, 11)}, scan).correct(taken)
		same(t, "the state after "+string(phase), want, taken.Latest()[0].State)
	}
}
