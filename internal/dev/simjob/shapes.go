package simjob

import (
	"math"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// rounds is how long each job has run.
const rounds = 48_211

// Shapes lists the hangs.
func Shapes() []Shape {
	everyone := func(size int) []int {
		ranks := make([]int, size)
		for i := range ranks {
			ranks[i] = i
		}
		return ranks
	}
	return []Shape{
		{"ring", everyone, ring},
		{"skipped-collective", func(size int) []int { return []int{size / 3} }, skippedCollective},
		{"halo", func(size int) []int { return []int{newGrid(size).centre(), newGrid(size).centre() + 1} }, halo},
	}
}

// ring has each rank receive before it sends. Each link has carried another number of messages.
func ring(r *rank) {
	left, right := (r.number+r.size-1)%r.size, (r.number+1)%r.size
	carried := func(sender int) int { return rounds + sender*sender%1009 }
	count(r.world(), left, 0, carried(left))
	count(r.world(), right, carried(r.number), 0)
	r.world().Posted = mpi.Value(carried(left) + 1)
	r.world().Receives.Items = []mpi.Operation{r.operation(mpi.Receive, left, 7, carried(left))}
	r.block("MPI_Recv", 31)
}

// skippedCollective is a reduction up a binary tree and back, which one rank has not entered.
func skippedCollective(r *rank) {
	const allreduceTag = -12
	absent, world := r.size/3, r.world()
	// Those above the absent rank still wait for a child. All others have sent their share up.
	child := func(parent int) (onTheWay int) {
		for onTheWay = absent; onTheWay > 0 && (onTheWay-1)/2 != parent; {
			onTheWay = (onTheWay - 1) / 2
		}
		return onTheWay
	}
	sentUp := func(rank int) int {
		if rank == absent || child(rank) != 0 {
			return rounds
		}
		return rounds + 1
	}
	awaited := child(r.number)
	if r.number > 0 {
		count(world, (r.number-1)/2, sentUp(r.number), rounds)
	}
	for below := 2*r.number + 1; below <= 2*r.number+2 && below < r.size; below++ {
		if count(world, below, rounds, sentUp(below)); r.number == absent {
			world.Unexpected.Items = append(world.Unexpected.Items, r.operation(mpi.Message, below, allreduceTag, rounds))
		}
	}
	if world.Posted = 3 * rounds; r.number == absent {
		r.block("MPI_Finalize", 97)
		r.MPI.Info.Phase, r.Threads[0].Call.State = mpi.Finalizing, mpi.CallUnknown
		return
	}
	if awaited == 0 {
		awaited = (r.number - 1) / 2
	}
	world.Receives.Items = []mpi.Operation{r.operation(mpi.Receive, awaited, allreduceTag, 3*rounds)}
	r.block("MPI_Allreduce", 88)
	r.Threads[0].Call.Arguments = &mpi.Arguments{Communicator: world.ID, Root: mpi.Unknown}
}

// grid has the length of each dimension. The first varies fastest.
type grid [3]int

func newGrid(size int) grid {
	factor := func(n int, power float64) int {
		f := int(math.Round(math.Pow(float64(n), power)))
		for n%f != 0 {
			f--
		}
		return f
	}
	z := factor(size, 1.0/3)
	y := factor(size/z, 0.5)
	return grid{size / z / y, y, z}
}

func (g grid) place(rank int) [3]int {
	return [3]int{rank % g[0], rank / g[0] % g[1], rank / g[0] / g[1]}
}

func (g grid) centre() int { return g[0]/2 + g[0]*(g[1]/2+g[1]*(g[2]/2)) }

// round is how far a rank has come: one round more for each step away from the rank that stopped first.
func (g grid) round(rank int) int {
	round, from := rounds, g.place(g.centre())
	for axis, at := range g.place(rank) {
		round += max(at-from[axis], from[axis]-at)
	}
	return round
}

// halo exchanges six faces and waits for all. The rank in the centre expects a
// wrong tag. Faces are small, so their sends have left no request.
func halo(r *rank) {
	g := newGrid(r.size)
	place, round := g.place(r.number), g.round(r.number)
	for axis, stride := range [3]int{1, g[0], g[0] * g[1]} {
		for side, step := range []int{-1, 1} {
			if place[axis]+step < 0 || place[axis]+step == g[axis] {
				continue
			}
			peer, tag, world := r.number+step*stride, 2*axis+side, r.world()
			count(world, peer, round, g.round(peer))
			receive := r.operation(mpi.Receive, peer, tag, 6*round+tag)
			if g.round(peer) > round {
				world.Unexpected.Items = append(world.Unexpected.Items, r.operation(mpi.Message, peer, tag, g.round(peer)))
				if r.number == g.centre() && peer == r.number+1 {
					receive.Tag = 99
				} else {
					receive.Status, receive.Awaited, receive.Actual = mpi.Complete, mpi.No, new(receive.Envelope)
				}
			}
			world.Receives.Items, world.Posted = append(world.Receives.Items, receive), receive.Sequence+1
		}
		// Rows and columns have had reductions along their members.
		if axis < 2 {
			line := r.join([]string{"3", "4"}[axis], []string{"row", "column"}[axis], r.number-place[axis]*stride, g[axis], stride)
			for _, peer := range []int{place[axis] - 1, place[axis] + 1} {
				if peer >= 0 && peer < g[axis] {
					count(line, peer, rounds/100, rounds/100)
					line.Posted += rounds / 100
				}
			}
		}
	}
	r.block("MPI_Waitall", 54)
}
