package simjob

import (
	"math"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// grid has the length of each axis. The first varies fastest.
type grid [3]int

// newGrid comes as near to a cube as the size allows.
func newGrid(size int) grid {
	z := largestFactorUpTo(size, math.Cbrt(float64(size)))
	y := largestFactorUpTo(size/z, math.Sqrt(float64(size/z)))
	return grid{size / z / y, y, z}
}

func largestFactorUpTo(n int, limit float64) int {
	factor := int(math.Round(limit))
	for n%factor != 0 {
		factor--
	}
	return factor
}

// stride is the difference between the ranks of neighbours along an axis.
func (g grid) stride(axis int) int {
	stride := 1
	for _, length := range g[:axis] {
		stride *= length
	}
	return stride
}

func (g grid) coordinate(rank, axis int) int {
	return rank / g.stride(axis) % g[axis]
}

func (g grid) has(coordinate, axis int) bool {
	return coordinate >= 0 && coordinate < g[axis]
}

// centre is the rank that has stopped first.
func (g grid) centre() int {
	rank := 0
	for axis, length := range g {
		rank += length / 2 * g.stride(axis)
	}
	return rank
}

// round is how far a rank has come: one round more for each step away from the centre.
func (g grid) round(rank int) int {
	round := rounds
	for axis, length := range g {
		steps := g.coordinate(rank, axis) - length/2
		round += max(steps, -steps)
	}
	return round
}

func haloCulprits(size int) []int {
	centre := newGrid(size).centre()
	return []int{centre, centre + 1}
}

// halo exchanges six faces and waits for all. The rank in the centre expects a
// wrong tag. Faces are small, so their sends have left no request.
func halo(r *rank) {
	g := newGrid(r.JobSize)
	for axis := range g {
		for side, step := range []int{-1, 1} {
			if g.has(g.coordinate(r.number, axis)+step, axis) {
				r.exchangeFace(g, r.number+step*g.stride(axis), 2*axis+side)
			}
		}
	}
	r.addLine(g, 0, "3", "row")
	r.addLine(g, 1, "4", "column")
	r.blockIn("MPI_Waitall", 54)
}

func (r *rank) exchangeFace(g grid, peer, tag int) {
	const faces, wrongTag = 6, 99
	round := g.round(r.number)
	peersRound := g.round(peer)
	addChannel(r.world(), peer, round, peersRound)
	receive := r.addReceive(peer, tag, faces*round+tag)
	r.world().Posted = receive.Sequence + 1
	if peersRound <= round {
		return
	}

	// A peer that is a round ahead has sent this round's face, and the next one's too.
	r.addUnexpected(peer, tag, peersRound)
	if r.number == g.centre() && peer == r.number+1 {
		receive.Tag = wrongTag
		return
	}
	receive.Status = mpi.Complete
	receive.Actual = new(receive.Envelope)
}

// addLine adds the communicator of the ranks along an axis, which have had some reductions among themselves.
func (r *rank) addLine(g grid, axis int, id, name string) {
	const reductions = rounds / 100
	coordinate := g.coordinate(r.number, axis)
	first := r.number - coordinate*g.stride(axis)
	line := r.addCommunicator(id, name, mpi.Run{Count: g[axis], World: mpi.Value(first), Stride: g.stride(axis)})
	for _, peer := range []int{coordinate - 1, coordinate + 1} {
		if g.has(peer, axis) {
			addChannel(line, peer, reductions, reductions)
			line.Posted += reductions
		}
	}
}
