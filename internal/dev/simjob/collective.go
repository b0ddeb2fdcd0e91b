package simjob

import "github.com/rankscope/rankscope/pkg/mpi"

// allreduceTag is the one that Open MPI uses inside MPI_Allreduce.
const allreduceTag = -12

// reduction goes up a binary tree of ranks and back. One rank has not entered it.
type reduction struct {
	absent int
}

func newReduction(size int) reduction {
	return reduction{absent: size / 3}
}

func skippedCollectiveCulprits(size int) []int {
	return []int{newReduction(size).absent}
}

func parentOf(rank int) int {
	return (rank - 1) / 2
}

// awaitedChild gives the child on the way from a rank to the absent one. Only the ranks above that have one.
func (t reduction) awaitedChild(rank int) (child int, found bool) {
	for child := t.absent; child > 0; child = parentOf(child) {
		if parentOf(child) == rank {
			return child, true
		}
	}
	return 0, false
}

// sentUp counts a rank's messages to its parent. All have sent this round's, but the absent rank and those above it.
func (t reduction) sentUp(rank int) int {
	if _, waits := t.awaitedChild(rank); waits || rank == t.absent {
		return rounds
	}
	return rounds + 1
}

func skippedCollective(r *rank) {
	tree := newReduction(r.JobSize)
	isAbsent := r.number == tree.absent
	world := r.world()
	world.Posted = 3 * rounds
	if r.number > 0 {
		addChannel(world, parentOf(r.number), tree.sentUp(r.number), rounds)
	}
	firstChild := 2*r.number + 1
	for child := firstChild; child < min(firstChild+2, r.JobSize); child++ {
		addChannel(world, child, rounds, tree.sentUp(child))
		if isAbsent {
			r.addUnexpected(child, allreduceTag, rounds)
		}
	}
	if isAbsent {
		call := r.blockIn("MPI_Finalize", 97)
		call.State = mpi.CallUnknown
		r.MPI.Info.Phase = mpi.Finalizing
		return
	}

	awaited, waitsForChild := tree.awaitedChild(r.number)
	if !waitsForChild {
		awaited = parentOf(r.number)
	}
	r.addReceive(awaited, allreduceTag, 3*rounds)
	call := r.blockIn("MPI_Allreduce", 88)
	call.Arguments = &mpi.Arguments{Communicator: world.ID, Root: mpi.Unknown}
}
