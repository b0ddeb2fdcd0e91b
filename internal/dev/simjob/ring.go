package simjob

import "github.com/rankscope/rankscope/pkg/mpi"

func ringCulprits(size int) []int {
	everyone := make([]int, size)
	for i := range everyone {
		everyone[i] = i
	}
	return everyone
}

// ring has each rank receive before it sends.
func ring(r *rank) {
	const tag = 7
	left := (r.number + r.JobSize - 1) % r.JobSize
	right := (r.number + 1) % r.JobSize
	received := sentOnRing(left)
	addChannel(r.world(), left, 0, received)
	addChannel(r.world(), right, sentOnRing(r.number), 0)
	r.world().Posted = mpi.Value(received + 1)
	r.addReceive(left, tag, received)
	r.blockIn("MPI_Recv", 31)
}

// sentOnRing gives each link another number of messages.
func sentOnRing(sender int) int {
	return rounds + sender*sender%1009
}
